"""Sorted scores, cut into ranges that one process can hold. A tie is never parted, and may be stored once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from assay.core.arrays import Array, Integers
from assay.core.radix import sort
from assay.metrics.sweep import Sweep


class Runs(NamedTuple):
    """Ascending runs of scores, end to end: the positives and then the negatives, of each sweep in turn."""

    scores: Array
    repeats: Integers
    """How many rows have each score. It is empty where all have one."""
    starts: Integers
    """Where each run starts, and where the last one ends."""

    @classmethod
    def of(cls, runs: Sequence[Array], repeats: Sequence[Integers] = ()) -> "Runs":
        starts = np.cumsum([0, *map(len, runs)])
        return cls(np.concatenate(runs), np.concatenate([*repeats, np.empty(0, np.int64)]), starts)

    def run(self, index: int) -> Array:
        return self.scores[self.starts[index] : self.starts[index + 1]]

    def repeats_of(self, index: int) -> Integers:
        start, stop = self.starts[index : index + 2]
        return self.repeats[start:stop] if len(self.repeats) else np.ones(stop - start, np.int64)

    def sweep(self, index: int) -> Sweep:
        both = 2 * index, 2 * index + 1
        weights = [self.repeats_of(run) for run in both] if len(self.repeats) else None
        return Sweep(self.run(both[0]), self.run(both[1]), weights)

    @property
    def sizes(self) -> Integers:
        """The rows [sweep, class]."""
        rows = np.append(0, self.repeats.cumsum())[self.starts] if len(self.repeats) else self.starts
        return np.diff(rows).reshape(-1, 2)


def cut(runs: Sequence[Array], cuts: Array) -> list[Runs]:
    """For each range, its share of every run. A range starts at a cut, and the first one below all."""
    edges = [pairwise([0, *run.searchsorted(cuts).tolist(), len(run)]) for run in runs]
    return [
        _without_ties([run[start:stop] for run, (start, stop) in zip(runs, spans, strict=True)])
        for spans in zip(*edges, strict=True)
    ]


def _without_ties(runs: Sequence[Array]) -> Runs:
    """A score that half of all rows share would otherwise fill one range past any limit."""
    ties = sum(np.count_nonzero(run[1:] == run[:-1]) for run in runs)
    if 2 * ties <= sum(map(len, runs)):
        return Runs.of(runs)
    firsts = [np.flatnonzero(np.append(True, run[1:] != run[:-1])[: len(run)]) for run in runs]
    return Runs.of(
        [run[first] for run, first in zip(runs, firsts, strict=True)],
        [np.diff(first, append=len(run)) for run, first in zip(runs, firsts, strict=True)],
    )


def joined(parts: Sequence[Sequence[Array]]) -> Runs:
    """The `Runs` of one range from many shards, as one."""
    shares = [Runs(*part) for part in parts]
    order = [(share, index) for index in range(len(shares[0].starts) - 1) for share in shares]
    scores = np.concatenate([share.run(index) for share, index in order])
    starts = sum((share.starts for share in shares[1:]), shares[0].starts)
    if not any(len(share.repeats) for share in shares):
        for start, stop in pairwise(starts):
            sort(scores[start:stop])
        return Runs(scores, np.empty(0, np.int64), starts)
    repeats = np.concatenate([share.repeats_of(index) for share, index in order])
    rows = np.concatenate([start + scores[start:stop].argsort() for start, stop in pairwise(starts)])
    return Runs(scores[rows], repeats[rows], starts)
