"""A whole set of cases once its classes are known: the counts of each class in each case."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.errors import InputError, a_few
from assay.core.labels import encode
from assay.core.result import Table
from assay.metrics.counts import Counts
from assay.stats.sums import Records
from assay.tasks.segmentation.boundaries import FIGURES
from assay.tasks.segmentation.labels import VOID, Source, positions, settle_classes, white_as_one
from assay.tasks.segmentation.pairs import Pairs
from assay.tasks.segmentation.settings import Settings
from assay.tasks.segmentation.soft import check_scale
from assay.tasks.segmentation.tally import Tally


def _numbered(keys: Array, limit: int) -> tuple[Array, Array]:
    """Each key's place among the distinct ones, and those in order. All are below `limit`."""
    if limit > 16 * len(keys):
        return encode(keys, "cells")
    used, places = np.zeros(limit, bool), np.empty(limit, np.intp)
    used[keys] = True
    found = np.flatnonzero(used)
    places[found] = np.arange(len(found))
    return places[keys], found


@dataclass(frozen=True)
class Grid:
    """The places in a table of cases by classes that hold something, in order."""

    case: Array
    column: Array
    case_count: int
    classes: Sequence[str]

    @classmethod
    def of(cls, case: Array, column: Array, case_count: int, classes: Sequence[str]) -> tuple["Grid", Array]:
        """The grid of some records, and each record's place in it."""
        places, keys = _numbered(case * len(classes) + column, case_count * len(classes))
        return cls(*np.divmod(keys, max(len(classes), 1)), case_count, classes), places

    def find(self, case: Array, column: Array) -> Array:
        width = len(self.classes)
        keys: Array = self.case * width + self.column
        return np.asarray(keys.searchsorted(case * width + column))

    @cached_property
    def _starts(self) -> Array:
        return self.case.searchsorted(np.arange(self.case_count + 1))

    def records(self, values: Array | None = None) -> Records:
        return Records(self.column, (len(self.classes),), values, self._starts)

    def checksums(self, values: Array) -> Array:
        """A number for each case, which changes with any class's value."""
        salts = np.array([zlib.crc32(name.encode()) for name in self.classes], np.int64)
        return np.diff(np.append(0, np.cumsum(values * salts[self.column]))[self._starts])

    def table(self, names: Sequence[str], columns: Mapping[str, Array]) -> Table:
        """A row for each place."""
        places = [names[case] for case in self.case], [self.classes[column] for column in self.column]
        rows = zip(*places, *(values.tolist() for values in columns.values()), strict=True)
        return Table("Each class in each case", ["case", "class", *columns], list(rows))


class Cells:
    def __init__(self, tally: Tally, settings: Settings, source: Source) -> None:
        labels, self.binary = settle_classes(tally.pairs, settings.labelling, source, tally.crossed)
        if settings.threshold is not None:
            check_scale(tally.peak, settings.threshold)
            if len(labels) > 2:
                raise InputError(
                    f"the classes are {a_few(labels)}, but --threshold is for binary masks; leave it out"
                )
        self.tally, self.settings, self.labels = tally, settings, np.array(labels, np.int64)
        self.background = settings.background_label(self.binary or tally.has_volumes)
        if self.background not in (None, 0, *labels):
            raise InputError(
                f"background is {self.background}, which is none of the classes ({a_few(labels)}); "
                "give one of them, or list all the classes with labels"
            )
        self.is_foreground = self.labels != self.background
        classes = [settings.labelling.names.get(label, str(label)) for label in labels]

        case, truth, pred, pixels = tally.pairs.where(tally.pairs.truth != VOID)
        if not len(case):
            raise InputError(
                f"every pixel of {source(0, 0)} and the rest is ignored, so there is nothing to score"
            )
        self.pairs = Pairs(case, self._columns(truth), self._columns(pred), pixels)
        """Labels are positions among the classes, and one past the last stands for no class."""
        case, truth, pred, pixels = self.pairs
        named = pred < len(labels)
        self.grid, codes = Grid.of(
            np.append(case, case[named]), np.append(truth, pred[named]), len(tally), classes
        )
        of_truth, of_pred = np.split(codes, [len(case)])
        hits, truths, predictions = (
            np.bincount(cell, amount, len(self.grid.case)).astype(np.int64)
            for cell, amount in (
                (of_truth, pixels * (truth == pred)),
                (of_truth, pixels),
                (of_pred, pixels[named]),
            )
        )
        self.counts = Counts(hits, predictions - hits, truths - hits, 0)
        """No figure of a label map needs true negatives."""

    def _columns(self, labels: Array) -> Array:
        places = positions(self.labels, white_as_one(labels) if self.binary else labels)
        return np.where(labels == VOID, len(self.labels), places)

    @cached_property
    def boundary_figures(self) -> dict[str, Floats]:
        """A value for each cell, which is NaN for the background."""
        case, label, figures = self.tally.boundaries
        values = np.full((len(self.grid.case), len(FIGURES)), np.nan)
        values[self.grid.find(case, self._columns(label))] = figures
        values[~self.is_foreground[self.grid.column]] = np.nan
        return {name: values[:, FIGURES.index(name)] for name in self.settings.boundary_figures}

    def confusion(self, weight: Floats | None = None) -> Pairs:
        """The pairs of all cases pooled, as one case."""
        case, truth, pred, pixels = self.pairs
        codes, keys = _numbered(truth * (len(self.labels) + 1) + pred, (len(self.labels) + 1) ** 2)
        totals = np.bincount(codes, pixels if weight is None else pixels * weight[case], len(keys))
        rows, columns = np.divmod(keys, len(self.labels) + 1)
        return Pairs(
            np.zeros_like(rows), rows, columns, totals.astype(np.int64) if weight is None else totals
        )
