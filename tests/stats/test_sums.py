import numpy as np
import pytest

from assay.stats.evidence import Clusters
from assay.stats.sums import Records, Rows


def sparse(random, units, width):
    sizes = random.integers(0, 4, units)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    column, value = random.integers(0, width, starts[-1]), random.integers(1, 9, starts[-1])
    table = np.zeros((units, width))
    np.add.at(table, (np.repeat(np.arange(units), sizes), column), value)
    return Records(column, (width,), value, starts), table


def cells(random, units, width):
    column = random.integers(0, width, units).astype(np.uint8)
    return Records(column, (width,)), np.eye(width)[column]


def dense(random, units, width):
    values = random.random((units, width, 2)).astype(np.float32)
    return Rows(values), values.astype(float)


def flags(random, units, width):
    values = random.random(units) < 0.5
    return Rows(values), values.astype(float)


@pytest.mark.parametrize("make", [sparse, cells, dense, flags])
@pytest.mark.parametrize("width", [3, 200])
@pytest.mark.parametrize("weighted", [False, True])
def test_totals_slices_and_resamples_equal_matrix_products(make, width, weighted):
    random = np.random.default_rng(0)
    sums, table = make(random, 300, width)
    chosen = random.permutation(300)[:120]
    sums, table = sums.take(chosen), table[chosen]
    weight = random.random(120) if weighted else None
    scale = np.ones(120) if weight is None else weight
    np.testing.assert_allclose(sums.total(weight), np.tensordot(scale, table, 1), rtol=1e-12)

    cluster = random.integers(0, 7, 120, np.int32)
    counts = random.integers(0, 4, (7, 5), np.uint8)
    resampled = sums.totaller(Clusters(cluster, 7, weight))(counts)
    np.testing.assert_allclose(resampled, np.tensordot(counts[cluster].T * scale, table, 1), rtol=1e-12)


def test_unweighted_counts_stay_integers():
    assert Records(np.array([0, 1]), (2,), np.array([2**40, 3])).total(None).dtype == np.int64
    assert Rows(np.ones((300, 2), np.uint8)).total(None).tolist() == [300, 300]
