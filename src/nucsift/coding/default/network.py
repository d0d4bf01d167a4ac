"""The default network: it weighs a transcript's candidate ORFs, and judges it by those it believes."""

from nucsift.coding.default import evidence_columns as column
from nucsift.coding.default.candidates import CANDIDATES
from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights, dense, dense_shapes

# Set by hand, on validation folds.
WIDTH = 64
DROPOUT = 0.2

# The rows of the output: the log-odds of coding, and the log-probability that each candidate is the CDS.
VERDICT, BELIEFS = 0, slice(1, None)


def shapes(*, second_stage: bool) -> Shapes:
    transcript = column.TRANSCRIPT_COLUMNS + second_stage * column.MORE_TRANSCRIPT_COLUMNS
    return (
        dense_shapes("orf", column.ORF_COLUMNS + second_stage * column.MORE_ORF_COLUMNS, WIDTH)
        | dense_shapes("transcript", transcript, WIDTH)
        | dense_shapes("own", WIDTH, WIDTH)
        | dense_shapes("rivals", WIDTH, WIDTH)
        | dense_shapes("belief", WIDTH, 1)
        | dense_shapes("summary", WIDTH + transcript, WIDTH)
        | dense_shapes("verdict", WIDTH, 1)
    )


def forward(backend: Backend, weights: Weights, evidence: Array) -> Array:
    """Standardised evidence in, of the first stage or of both, with records as columns."""
    xp = backend.xp
    transcript, orfs = _split(evidence[: column.COLUMNS], column.TRANSCRIPT_COLUMNS)
    if len(evidence) > column.COLUMNS:
        more_transcript, more_orfs = _split(evidence[column.COLUMNS :], column.MORE_TRANSCRIPT_COLUMNS)
        transcript, orfs = xp.concat([transcript, more_transcript]), xp.concat([orfs, more_orfs], axis=1)
    hidden = backend.relu(
        dense(backend, weights, "orf", orfs) + dense(backend, weights, "transcript", transcript)
    )
    hidden = backend.dropout(hidden, DROPOUT)
    hidden = backend.relu(
        dense(backend, weights, "own", hidden) + dense(backend, weights, "rivals", hidden.sum(0))
    )
    belief = dense(backend, weights, "belief", hidden)[:, 0] - 50 * (orfs[:, column.PRESENT] < 0)
    belief = belief - xp.amax(belief, 0)
    belief = belief - xp.log(xp.exp(belief).sum(0))
    believed = (xp.exp(belief)[:, None] * hidden).sum(0)
    summary = backend.relu(dense(backend, weights, "summary", xp.concat([believed, transcript])))
    return xp.concat([dense(backend, weights, "verdict", summary), belief])


def _split(evidence: Array, transcript_columns: int) -> tuple[Array, Array]:
    return evidence[:transcript_columns], evidence[transcript_columns:].reshape(
        CANDIDATES, -1, evidence.shape[1]
    )
