"""Detections in the order that every protocol reads them: by falling score, then image, then file order."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from assay.core.arrays import Floats, Integers
from assay.core.radix import sort
from assay.core.threads import parallel
from assay.tasks.detection import ranking_kernel

_JOB_ROWS = 1 << 16


@dataclass(frozen=True)
class Ranking:
    """Group g, usually a class, holds the positions from `start[g]` up to `start[g + 1]`."""

    start: Integers
    row: Integers
    """Where each position's detection is in its file."""
    image: Integers
    score: Floats
    place: Integers
    """How many of its group and image rank above it, which is what a cap looks at."""

    def __len__(self) -> int:
        return len(self.row)

    def groups(self, positions: Integers) -> Integers:
        """The group of each of these ascending positions."""
        sizes = np.diff(np.searchsorted(positions, self.start))
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def keep(self, positions: Integers) -> "Ranking":
        columns = self.row[positions], self.image[positions], self.score[positions], self.place[positions]
        return Ranking(np.searchsorted(positions, self.start), *columns)

    def jobs(self) -> list[slice]:
        """Runs of whole groups with about the same number of rows, to share among threads."""
        cuts = np.searchsorted(self.start, np.arange(_JOB_ROWS, len(self), _JOB_ROWS)).tolist()
        return [slice(*ends) for ends in pairwise(sorted({0, *cuts, len(self.start) - 1}))]


def partition(group: Integers, groups: int, rows: Integers) -> tuple[Integers, Integers]:
    """Where each group starts, and `rows` stably ordered by group."""
    start, grouped = np.zeros(groups + 2, np.int64), np.empty_like(rows)
    ranking_kernel.partition(group, rows, start, grouped)
    return start[:-1], grouped


def rank(rows: Integers, group: Integers, groups: int, image: Integers, score: Floats) -> Ranking:
    """Ranks the ascending int32 `rows` of three columns within each group."""
    images = int(image.max(initial=0)) + 1
    if (image[1:] < image[:-1]).any():
        _, rows = partition(image, images, rows)
    start, rows = partition(group, groups, rows)
    ranking = Ranking(start, rows, np.empty_like(rows), np.empty(len(rows)), np.empty_like(rows))

    def fill(job: slice) -> None:
        edges = start[job.start : job.stop + 1]
        span = slice(edges[0], edges[-1])
        scores = score.take(rows[span])
        order = _falling(scores, edges - edges[0])
        rows[span] = rows[span].take(order)
        ranking.score[span] = scores.take(order)
        ranking.image[span] = image.take(rows[span])
        ranking_kernel.count_off(edges, ranking.image, np.zeros(images, np.int32), ranking.place)

    parallel(fill, ranking.jobs())
    return ranking


def _falling(score: Floats, edges: Integers) -> Integers:
    """The stable order of falling score between each two edges.

    Sorting values is many times faster than sorting indices, so each index replaces its score's last bits.
    """
    index_bits = (1 << len(score).bit_length()) - 1
    keys = (0.0 - score).view(np.int64)
    keys ^= (keys >> 63) | np.iinfo(np.int64).min
    keys &= ~index_bits
    keys |= np.arange(len(keys))
    for first, last in pairwise(edges.tolist()):
        sort(keys[first:last].view(np.uint64))
    order = keys & index_bits
    # Scores that differ only in those bits may be left the wrong way round.
    ranked = score.take(order)
    rises = np.flatnonzero(ranked[1:] > ranked[:-1]) + 1
    groups = np.searchsorted(edges, rises, side="right") - 1
    for group in set(groups[edges[groups] != rises].tolist()):
        span = slice(edges[group], edges[group + 1])
        order[span] = order[span][np.argsort(-ranked[span], kind="stable")]
    return order
