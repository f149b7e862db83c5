"""A matrix of scores, with a column for each class, boiled down to a few numbers a row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from assay.core.arrays import Array, ArrayLike, Floats, as_array, as_floats, refuse_rows
from assay.core.errors import InputError, a_few
from assay.core.labels import Label
from assay.core.threads import parallel, spans
from assay.metrics.logits import log_sum_exp
from assay.metrics.probabilities import SLACK, are_probabilities, brier_of_squares, of_true_class, surprise
from assay.tasks.classification import matrix_kernel
from assay.tasks.classification.checks import check_lengths
from assay.tasks.classification.classes import (
    Coded,
    column_classes,
    column_names,
    named_classes,
    without_prefix,
)
from assay.tasks.classification.indicators import stacked

_CELLS_PER_JOB = 1 << 18
# Wide enough for bfloat16, and for probabilities written to two places.
_SUM_SLACK = 0.03


class Summary(NamedTuple):
    """One entry a row. The last three are None unless the scores are logits or distributions."""

    rank: Array
    """How many classes come before the true one."""
    best: Array
    confidence: Floats | None = None
    log_loss: Floats | None = None
    brier: Floats | None = None


def is_on_device(values: ArrayLike) -> bool:
    return hasattr(values, "detach") and values.device.type != "cpu"


def as_scores(values: ArrayLike, name: str) -> Array:
    """Floats with one or two axes. A mapping holds columns, and a matrix of one column is that column."""
    scores = as_floats(stacked(values, name) if isinstance(values, dict) else values, name)
    if scores.ndim not in (1, 2) or not all(scores.shape[1:]):
        raise InputError(
            f"{name} has shape {scores.shape}; give a number for each row, or for each row and class"
        )
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def match_columns(
    truth: Coded, given: ArrayLike, scores: Any, labels: list[Label] | None, name: str
) -> Coded:
    """The truth as column numbers of `scores`, which was made from `given`."""
    check_lengths(len(truth.codes), **{name: scores})
    classes = column_classes(scores.shape[1], column_names(given), truth, labels)
    cure = f"list the class of each column of {name} with labels= (--labels on the command line)"
    return Coded(truth.within(classes, "truth", cure), classes)


def like_truth(truth: Array, names: list[str] | None, given: ArrayLike, name: str) -> Array:
    """The matrix that goes with a truth of several labels a row. Named columns pair by name."""
    values = (
        as_array(given, name) if name == "pred" and not isinstance(given, dict) else as_scores(given, name)
    )
    if values.shape != truth.shape:
        raise InputError(
            f"truth is a matrix of shape {truth.shape}, with a flag for each label, but {name} has shape "
            f"{values.shape}; give both the same shape, or one label a row as the truth"
        )
    own = column_names(given)
    if names is None or own is None:
        return values
    wanted = without_prefix(names)
    theirs = named_classes(own, wanted)
    if theirs is None:
        raise InputError(
            f"the columns of {name} ({a_few(own)}) are not named after those of the truth ({a_few(names)}); "
            "name them alike, give or take a prefix"
        )
    return values if theirs == wanted else values.take([theirs.index(label) for label in wanted], axis=1)


def row_jobs(scores: Array) -> list[slice]:
    return spans(len(scores), max(1, _CELLS_PER_JOB // scores[0].size))


def least(scores: Array) -> float:
    """NaN if there is one."""
    return float(
        np.min(
            parallel(
                lambda rows: scores[rows].min(), spans(len(scores), 1 + (len(scores) << 21) // scores.size)
            )
        )
    )


def ranks_of_truth(truth: Array, scores: Array, name: str) -> Array:
    ranks = np.empty(len(scores), np.int32)
    jobs = spans(len(scores), max(1, 8 * _CELLS_PER_JOB // scores.shape[1]))
    parallel(lambda rows: matrix_kernel.rank_truth(scores[rows], truth[rows], ranks[rows]), jobs)
    refuse_rows(ranks < 0, name, "NaN")
    return ranks


def row_sums(scores: Array) -> tuple[Floats, Floats]:
    """Each row's sum, and its sum of squares."""
    totals, squares = np.empty((2, len(scores)))
    parallel(
        lambda rows: matrix_kernel.add_up_rows(scores[rows], totals[rows], squares[rows]), row_jobs(scores)
    )
    return totals, squares


def add_up_to_one(totals: Floats, width: int) -> Array:
    """Whether each row does, give or take the rounding of its probabilities to four places."""
    return np.abs(totals - 1) <= max(_SUM_SLACK, width * SLACK / 2)


def refuse_infinite_logits(log_totals: Floats) -> None:
    refuse_rows(~np.isfinite(log_totals), "logits", "NaN, plus infinity, or minus infinity for every class,")


class _Moments(NamedTuple):
    """For logits, `totals` and `squares` are the logs of the sums of exp(x) and of exp(2x)."""

    own: Floats
    top: Floats
    totals: Floats
    squares: Floats


def _finish(rank: Array, best: Array, moments: _Moments, width: int, are_logits: bool) -> Summary:
    own, top, totals, squares = moments
    # For two classes, the Brier score is that of either column alone.
    share = 0.5 if width == 2 else 1.0
    if not are_logits:
        return Summary(rank, best, top, surprise(own), share * brier_of_squares(own, squares))
    refuse_infinite_logits(totals)
    brier = share * brier_of_squares(np.exp(own - totals), np.exp(squares - 2 * totals))
    return Summary(rank, best, np.exp(top - totals), totals - own, brier)


def summarise(truth: Array, scores: Array, name: str, *, probabilities: bool) -> Summary:
    """`name` says whether they are logits. Without `probabilities`, only the ranks are worked out."""
    are_logits = name == "logits"

    def reduce(rows: slice) -> tuple[Array, ...]:
        block = scores[rows]
        rank = np.empty(len(block), np.int32)
        matrix_kernel.rank_truth(block, truth[rows], rank)
        best = truth[rows].copy()
        wrong = rank.nonzero()[0]
        best[wrong] = block.argmax(1)[wrong] if 2 * len(wrong) > len(block) else block[wrong].argmax(1)
        if not probabilities:
            return rank, best
        own, top = of_true_class(truth[rows], block), of_true_class(best, block)
        if are_logits:
            # The lowest float is a common mask, and doubled it is rightly minus infinity.
            with np.errstate(over="ignore"):
                return rank, best, own, top, log_sum_exp(block), log_sum_exp(block + block)
        return rank, best, own, top, *row_sums(block), block.min(keepdims=True)

    rank, best, *rest = map(np.concatenate, zip(*parallel(reduce, row_jobs(scores)), strict=True))
    return _checked(rank, best, rest, scores.shape[1], name)


def summarise_on_device(truth: Array, scores: Any, name: str, *, probabilities: bool) -> Summary:
    """The same for a PyTorch tensor, of which only these few numbers a row cross to the host."""
    import torch

    with torch.no_grad():
        scores = scores.to(torch.float32 if scores.device.type == "mps" else torch.float64)
        column = torch.tensor(truth, dtype=torch.int64, device=scores.device)[:, None]
        own = scores.gather(1, column)
        before = torch.arange(scores.shape[1], device=scores.device) < column
        top, best = scores.max(1)
        rank = torch.where(before, scores >= own, scores > own).sum(1).masked_fill(top.isnan(), -1)
        parts = [rank, best]
        if probabilities and name == "logits":
            parts += [own[:, 0], top, scores.logsumexp(1), (2 * scores).logsumexp(1)]
        elif probabilities:
            parts += [own[:, 0], top, scores.sum(1), scores.square().sum(1), scores.amin(1)]
        stacked = torch.stack([part.to(scores.dtype) for part in parts])
    rank, best, *rest = as_array(stacked, name).astype(np.float64)
    return _checked(rank.astype(np.int32), best.astype(np.int32), rest, scores.shape[1], name)


def _checked(rank: Array, best: Array, rest: list[Array], width: int, name: str) -> Summary:
    refuse_rows(rank < 0, name, "NaN")
    if not rest:
        return Summary(rank, best)
    moments = _Moments(*rest[:4])
    if name == "logits" or (
        are_probabilities(rest[4].min(), moments.top.max()) and add_up_to_one(moments.totals, width).all()
    ):
        return _finish(rank, best, moments, width, name == "logits")
    return Summary(rank, best)


def log_probabilities(logits: Array) -> Floats:
    """They rank rows as the softmax does, with fewer ties from rounding."""
    wide = logits.astype(np.float64)
    log_totals = log_sum_exp(wide)
    refuse_infinite_logits(log_totals)
    wide -= log_totals[:, None]
    return wide


def columns(scores: Array, span: slice) -> Iterator[Array]:
    """Some columns, each contiguous."""
    out = np.empty((span.stop - span.start, len(scores)), scores.dtype)
    matrix_kernel.gather_columns(scores, span.start, out)
    return iter(out)
