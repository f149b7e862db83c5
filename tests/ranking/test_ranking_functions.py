import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from support import need

import assay

metrics = need("sklearn.metrics")
FIGURES = [assay.roc_auc, assay.average_precision, assay.eer]


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.3
    truth[:2] = True, False
    return truth, (rng.normal(size=rows) + truth).round(1 + seed), rng.integers(1, 4, rows)


@pytest.mark.parametrize("rows", [2, 5, 1000, 9000])
@pytest.mark.parametrize("label", ["?", "u1", "i1", "i4", "i8", "f8"])
@pytest.mark.parametrize("real", ["f2", "f4", "f8", ">f8", "i8"])
def test_any_types_match_scikit_learn(rows, label, real):
    truth, score, _ = sample(rows, rows % 3)
    truth, score = truth.astype(label), score.astype(real)
    score.flags.writeable = truth.flags.writeable = False
    for ours, name in (
        (assay.roc_auc, "roc_auc_score"),
        (assay.average_precision, "average_precision_score"),
    ):
        expected = getattr(metrics, name)(truth, score.astype(float))
        assert ours(truth, score) == pytest.approx(expected, abs=1e-12)
        assert ours(truth[::-1], score[::-1]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("figure", FIGURES)
def test_labels_and_containers_change_nothing(figure):
    truth, score, _ = sample(300)
    expected = pytest.approx(figure(truth, score), abs=1e-15)
    pd, pl = need("pandas"), need("polars")
    assert figure(2 * truth - 1, score) == expected
    assert figure(truth.tolist(), score.tolist()) == expected
    assert figure(truth[:, None], score[:, None]) == expected
    assert figure(pd.Series(truth), pl.Series(score)) == expected
    assert figure(np.where(truth, "ill", "well"), score, positive="ill") == expected
    assert figure(1 - truth, score, positive=0) == expected


@pytest.mark.parametrize("figure", FIGURES)
def test_a_weight_of_two_is_a_repeated_row(figure):
    truth, score, weight = sample(300)
    repeated = figure(truth.repeat(weight), score.repeat(weight))
    assert figure(truth, score, weight=weight) == pytest.approx(repeated, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("figure", FIGURES)
def test_the_scale_of_weights_changes_nothing(figure, scale):
    truth, score, weight = sample(300)
    assert figure(truth, score, weight=scale * weight) == pytest.approx(figure(truth, score, weight=weight))


@pytest.mark.parametrize("rows", [40, 300_000])
def test_curves_match_scikit_learn(rows):
    truth, score, weight = sample(rows, 3)
    given = {"sample_weight": weight, "drop_intermediate": False}
    np.testing.assert_allclose(
        assay.roc_curve(truth, score, weight=weight), metrics.roc_curve(truth, score, **given)
    )
    *expected, thresholds = metrics.precision_recall_curve(truth, score, **given)
    np.testing.assert_allclose(
        assay.pr_curve(truth, score, weight=weight), [*expected, [*thresholds, np.inf]]
    )
    far, tar, thresholds = np.fliplr(metrics.roc_curve(truth, score, drop_intermediate=False))
    np.testing.assert_allclose(assay.det_curve(truth, score), [far, 1 - tar, thresholds], atol=1e-15)


@pytest.mark.parametrize("max_fpr", [0.001, 0.25, 1])
def test_partial_auc(max_fpr):
    truth, score, _ = sample(5000, 1)
    expected = metrics.roc_auc_score(truth, score, max_fpr=max_fpr)
    assert assay.roc_auc(truth, score, max_fpr=max_fpr) == pytest.approx(expected, abs=1e-12)


def test_scores_are_neither_squashed_nor_flipped():
    assert assay.roc_auc([0, 1], [98, 99]) == 1
    assert assay.roc_auc([0, 0, 1, 1], [4, 3, 2, 1]) == 0


def test_one_class_is_undefined():
    score = np.array([0.2, 0.4])
    assert np.isnan([assay.roc_auc(np.full(2, label), score) for label in (0, 1)]).all()
    assert np.isnan(assay.average_precision(np.zeros(2, int), score))
    assert assay.average_precision(np.ones(2, int), score) == 1


@pytest.mark.parametrize("figure", [*FIGURES, assay.roc_curve, assay.pr_curve, assay.det_curve])
@pytest.mark.parametrize(
    ("truth", "score", "options", "message"),
    [
        (["sold", "unsold"], [0.9, 0.1], {}, "which label is the positive"),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "which label is the positive"),
        ([0.2, 0.7], [0.0, 1.0], {}, "truth holds"),
        ([0, 1, 1], [0.1, 0.2], {}, "3 rows and score has 2"),
        ([0, 1, 1], [0.1, np.nan, 0.2], {}, "NaN in row 1"),
        ([0, 1, 0], [0.1, 0.2, np.nan], {}, "NaN in row 2"),
        ([0, 1], ["a", "b"], {}, "must hold numbers"),
        ([0, 1], [0.1, 0.2], {"weight": [1, -1]}, "negative in row 1"),
        ([0, 1], [0.1, 0.2], {"weight": [0, 0]}, "every weight is 0"),
        ([], [], {}, "nothing to score"),
    ],
)
def test_bad_input_is_named(figure, truth, score, options, message):
    with pytest.raises(assay.InputError, match=message):
        figure(np.array(truth), np.array(score), **options)


def test_pandas_rows_are_never_paired_by_luck():
    pd = need("pandas")
    with pytest.raises(assay.InputError, match="different pandas indexes"):
        assay.roc_auc(pd.Series([0, 1]), pd.Series([0.1, 0.9], index=[1, 0]))


def test_auc_needs_less_than_twice_its_input():
    truth, score, _ = sample(1_000_000, 6)
    score = score.astype("f4")
    tracemalloc.start()
    assay.roc_auc(truth, score)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * score.nbytes


def test_arrays_load_nothing_but_numpy():
    script = (
        "import assay, sys; assay.roc_auc([0, 1], [1, 2]); assay.eer([0, 1], [1, 2]);"
        "sys.exit(bool({'scipy', 'polars', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
