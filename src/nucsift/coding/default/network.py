"""The default network: it weighs a transcript's candidate ORFs, and judges it by those it believes."""

from nucsift.coding.default.candidates import CANDIDATES
from nucsift.coding.default.evidence_columns import ORF_COLUMNS, PRESENT, TRANSCRIPT_COLUMNS
from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights, dense, dense_shapes

# Set by hand, on validation folds.
WIDTH = 64
DROPOUT = 0.2


def shapes() -> Shapes:
    return (
        dense_shapes("orf", ORF_COLUMNS, WIDTH)
        | dense_shapes("transcript", TRANSCRIPT_COLUMNS, WIDTH)
        | dense_shapes("own", WIDTH, WIDTH)
        | dense_shapes("rivals", WIDTH, WIDTH)
        | dense_shapes("belief", WIDTH, 1)
        | dense_shapes("summary", WIDTH + TRANSCRIPT_COLUMNS, WIDTH)
        | dense_shapes("verdict", WIDTH, 1)
    )


def forward(backend: Backend, weights: Weights, evidence: Array) -> Array:
    """Standardised evidence in, records as columns. Row 0 out is the log-odds of coding; each further
    row is the log-probability that one candidate is the CDS."""
    xp, transcript = backend.xp, evidence[:TRANSCRIPT_COLUMNS]
    orfs = evidence[TRANSCRIPT_COLUMNS:].reshape(CANDIDATES, ORF_COLUMNS, -1)
    hidden = backend.relu(
        dense(backend, weights, "orf", orfs) + dense(backend, weights, "transcript", transcript)
    )
    hidden = backend.dropout(hidden, DROPOUT)
    hidden = backend.relu(
        dense(backend, weights, "own", hidden) + dense(backend, weights, "rivals", hidden.sum(0))
    )
    belief = dense(backend, weights, "belief", hidden) - 50 * (orfs[:, PRESENT : PRESENT + 1] < 0)
    belief = belief - xp.amax(belief, 0)
    belief = belief - xp.log(xp.exp(belief).sum(0))
    believed = (xp.exp(belief) * hidden).sum(0)
    summary = backend.relu(dense(backend, weights, "summary", xp.concat([believed, transcript])))
    return xp.concat([dense(backend, weights, "verdict", summary), belief[:, 0]])
