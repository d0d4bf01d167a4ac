import numpy as np
import pytest
from sklearn import metrics as sklearn
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from nucsift.core import metrics


@pytest.fixture(params=[1, 2, 6], ids=lambda digits: f"{digits} digits")
def scored(request):
    random = np.random.default_rng(request.param)
    truth = random.random(400) < 0.3
    return truth, (1 / (1 + np.exp(-random.normal(2 * truth - 1, 1.2)))).round(request.param)


def test_figures_match_scikit_learn(scored):
    truth, scores = scored
    called = scores >= 0.5
    ours = metrics.call_metrics(truth, called) | metrics.ranking_metrics(truth, scores)
    assert {name: estimate.value for name, estimate in ours.items()} == pytest.approx(
        {
            "accuracy": sklearn.accuracy_score(truth, called),
            "sensitivity": sklearn.recall_score(truth, called),
            "specificity": sklearn.recall_score(~truth, ~called),
            "precision": sklearn.precision_score(truth, called),
            "f1": sklearn.f1_score(truth, called),
            "mcc": sklearn.matthews_corrcoef(truth, called),
            "roc_auc": sklearn.roc_auc_score(truth, scores),
            "pr_auc": sklearn.average_precision_score(truth, scores),
        }
    )
    assert all(low < value < high for value, low, high in ours.values())
    assert metrics.balanced_error(truth, called) == pytest.approx(
        1 - sklearn.balanced_accuracy_score(truth, called)
    )


def test_wilson_interval_matches_statsmodels(scored):
    truth, scores = scored
    expected = proportion_confint((scores[truth] >= 0.5).sum(), truth.sum(), method="wilson")
    assert metrics.call_metrics(truth, scores >= 0.5)["sensitivity"][1:] == pytest.approx(expected)


def test_bootstrap_interval_matches_resampling_records(scored):
    truth, scores = scored
    random = np.random.default_rng(0)
    draws = (
        np.concatenate([random.choice(np.flatnonzero(c), c.sum()) for c in (truth, ~truth)])
        for _ in range(300)
    )
    expected = np.percentile(
        [sklearn.roc_auc_score(truth[rows], scores[rows]) for rows in draws], [2.5, 97.5]
    )
    assert metrics.ranking_metrics(truth, scores)["roc_auc"][1:] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("first", "second"), [(30, 12), (5, 5), (0, 9)])
def test_mcnemar_matches_statsmodels(first, second):
    ours = metrics.mcnemar(
        np.repeat([True, False, True], [first, second, 50]),
        np.repeat([False, True, True], [first, second, 50]),
    )
    expected = mcnemar([[50, first], [second, 0]], exact=False, correction=True)
    assert (ours.chi_squared, ours.p_value) == pytest.approx((expected.statistic, expected.pvalue))


def test_identical_classifiers_do_not_differ():
    right = np.array([True, False])
    assert metrics.mcnemar(right, right).p_value == 1


def test_calibration_error_weighs_the_classes_equally():
    truth = np.repeat([True, False], [10, 90])
    assert metrics.calibration_error(truth, np.full(100, 0.5)) == pytest.approx(0)
    assert metrics.calibration_error(truth, np.full(100, 0.1)) == pytest.approx(0.4)
