import numpy as np
import pytest
from support import need

from assay.core.errors import InputError
from assay.metrics import sorting, sweep
from assay.metrics.sweep import Sweep

metrics = need("sklearn.metrics")


def sample(seed, rows=None):
    """Outcomes, scores and weights that vary in size, balance, ties and precision with the seed."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.choice([2, 7, 60, 900, 5000]))
    flags = rng.random(rows) < rng.choice([0.02, 0.5, 0.95])
    flags[:2] = True, False
    score = (rng.normal(size=rows) + rng.choice([-1, 1, 4]) * flags).round(rng.choice([0, 2, 12]))
    weight = rng.integers(0, 4, rows) * rng.random(rows)
    weight[:2] = 1
    return flags, score.astype(rng.choice(["f4", "f8"])), weight if seed % 2 else None


def slow_eer(flags, score, weight=None):
    far, tar, _ = metrics.roc_curve(flags, score, sample_weight=weight, drop_intermediate=False)
    return np.interp(1, far + tar, far)


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(sweep, "_PIECE", 37)
        monkeypatch.setattr(sorting, "SERIAL_ROWS", 50)
        monkeypatch.setenv("ASSAY_THREADS", "5")


@pytest.mark.parametrize("seed", range(30))
def test_figures_and_curve_match_scikit_learn(seed, pieces):
    flags, score, weight = sample(seed)
    ours, given = Sweep.from_scores(flags, score, weight), {"sample_weight": weight}
    assert ours.roc_auc == pytest.approx(metrics.roc_auc_score(flags, score, **given), abs=1e-12)
    expected = metrics.average_precision_score(flags, score, **given)
    assert ours.average_precision == pytest.approx(expected, abs=1e-12)
    assert ours.eer == pytest.approx(slow_eer(flags, score, weight), abs=1e-12)
    rescaled = metrics.roc_auc_score(flags, score, max_fpr=0.2, **given)
    assert ours.partial_auc(0.2) == pytest.approx(0.02 + 0.18 * (2 * rescaled - 1), abs=1e-12)
    *expected, expected_thresholds = metrics.confusion_matrix_at_thresholds(flags, score, **given)
    thresholds, counts = ours.curve()
    assert thresholds.tolist() == [*expected_thresholds[::-1], np.inf]
    for found in (counts.at(slice(-1)), ours.counts_at(thresholds[:-1])):
        np.testing.assert_allclose([found.tn, found.fp, found.fn, found.tp], np.fliplr(expected), atol=1e-9)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_rows_that_come_in_order(seed, step, pieces):
    flags, score, weight = sample(seed, rows=3000)
    expected = Sweep.from_scores(flags, score, weight).sums
    order = score.argsort()[::step]
    for rows in (order, np.roll(order, 1)):
        found = Sweep.from_scores(flags[rows], score[rows], None if weight is None else weight[rows]).sums
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_variances_match_their_definitions(seed, pieces):
    flags, score, _ = sample(seed, rows=150)
    flags[2:4] = True, False
    sums = Sweep.from_scores(flags, score).sums
    wins = (1 + np.sign(score[flags, None] - score[~flags], dtype=float)) / 2
    delong = sum(share.var(ddof=1) / len(share) for share in (wins.mean(0), wins.mean(1)))
    assert sums.roc_auc_variance == pytest.approx(delong, abs=1e-14)

    def slope(nudge):
        up, down = (Sweep.from_scores(flags, score, 1 + step).average_precision for step in (nudge, -nudge))
        return (up - down) / 2e-5

    squares = sum(slope(nudge) ** 2 for nudge in 1e-5 * np.eye(len(flags)))
    assert sums.average_precision_variance == pytest.approx(squares, rel=1e-6, abs=1e-14)


@pytest.mark.parametrize("seed", range(8))
def test_score_ranges_join_to_the_whole(seed):
    flags, score, weight = sample(seed, rows=400)
    low, high = (
        Sweep.from_scores(flags[part], score[part], None if weight is None else weight[part])
        for part in (score < 0.5, score >= 0.5)
    )
    joined = low.sums_below(*high.totals).then(high.sums)
    np.testing.assert_allclose(joined, Sweep.from_scores(flags, score, weight).sums, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("bins", [1, 2, 256, 3000])
def test_each_lane_of_histograms_equals_its_rows(bins):
    rng = np.random.default_rng(bins)
    positives, negatives = (
        1 + rng.poisson(np.linspace(*ends, bins), (2, 3, bins)) for ends in ((0, 9), (9, 0))
    )
    positives[0, 0] = 0
    lanes = Sweep.from_histograms(positives, negatives)

    def figures(swept):
        return np.array([swept.roc_auc, swept.average_precision, swept.eer, swept.partial_auc(0.3)])

    found = figures(lanes)
    assert np.isnan(found[:, 0, 0]).all()
    for lane in np.ndindex(2, 3):
        halves = [np.repeat(np.arange(float(bins)), counts[lane]) for counts in (positives, negatives)]
        np.testing.assert_allclose(found[:, *lane], figures(Sweep(*halves)), atol=1e-12)
    assert lanes.counts_at([0, 1]).tp.dtype == np.int64


def test_weighted_sort_separates_scores_that_differ_in_their_last_bits():
    rng = np.random.default_rng(0)
    score = rng.choice([-1, 1], 5000) * (1 + rng.integers(0, 50_000, 5000) * np.finfo(float).eps)
    flags = rng.random(5000) < 0.4
    for (values, rows), half in zip(sorting.sorted_rows(flags, score), (flags, ~flags), strict=True):
        assert values.tolist() == sorted(score[half]) == score[rows].tolist()
        assert sorted(rows) == np.flatnonzero(half).tolist()


@pytest.mark.parametrize("weighted", [False, True])
def test_large_input_is_the_same_at_any_thread_count(weighted, monkeypatch):
    flags, score, weight = sample(3 + 2 * weighted, rows=600_000)
    weight = weight if weighted else None
    found = []
    for threads in "13":
        monkeypatch.setenv("ASSAY_THREADS", threads)
        swept = Sweep.from_scores(flags, score, weight)
        found.append((*swept.sums, swept.eer))
    assert found[0] == found[1]
    assert swept.eer == pytest.approx(slow_eer(flags, score, weight), abs=1e-12)


@pytest.mark.parametrize("weight", [None, np.ones(4), np.array([1.0, 1, 0, 1])])
@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_nan_is_refused_by_row(nan, weight):
    with pytest.raises(InputError, match="NaN in row 2"):
        Sweep.from_scores(np.array([True, False, True, True]), np.array([0.1, 0.2, nan, 0.3]), weight)


def test_infinite_scores_and_signed_zeros_rank_as_numbers():
    swept = Sweep.from_scores(np.array([1, 1, 0, 0], bool), np.array([np.inf, 0.0, -0.0, -np.inf]))
    assert (swept.roc_auc, swept.eer) == (0.875, 0.25)


@pytest.mark.parametrize("flags", [[], [True, True], [False, False]])
def test_one_class_is_undefined(flags):
    swept = Sweep.from_scores(np.array(flags, bool), np.arange(float(len(flags))))
    assert np.isnan([swept.roc_auc, swept.eer, swept.partial_auc(0.5), swept.sums.roc_auc_variance]).all()
