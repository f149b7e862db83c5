"""From tables to the columns that a job takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.core.errors import InputError
from assay.core.units import UnitColumns
from assay.readers.data_sets import read_whole
from assay.readers.sources import Source
from assay.readers.tables import Table, join_tables
from assay.stats.pairing import differing


@dataclass(frozen=True)
class Rows:
    """The truth's table and the predictions', row for row. They may be one and the same."""

    truth: Table
    predictions: Table
    id: str | None = None

    @classmethod
    def read(cls, paths: Sequence[Source], id: str | None = None) -> "Rows":
        """One table, or the truth's and the predictions', joined by `id`."""
        if len(paths) not in (1, 2):
            raise InputError(
                f"give one table, or the truth's and then the predictions', not {len(paths)} tables"
            )
        if len(paths) == 2 and id is None:
            raise InputError("two tables are joined by id, never by position; name the column with --id")
        first = read_whole(paths[0])
        if id is not None and len(paths) == 2:
            return cls(*join_tables(first, read_whole(paths[1]), id), id)
        only = first if id is None else first.without_repeats(id)
        return cls(only, only, id)

    def rival(self, path: Source, *truths: str) -> "Rows":
        """Another model's table: joined by id, or else by row if its `truths` columns are identical."""
        other = read_whole(path)
        if self.id is not None:
            other = join_tables(self.truth, other, self.id)[1]
        for truth in truths:
            # In a table of predictions alone, a column with the truth's name may hold the predictions.
            is_predicted = self.predictions is not self.truth and self.predictions.has(truth)
            if self.id is None or (other.has(truth) and not is_predicted):
                self._check_same_truth(other, truth)
        return Rows(self.truth, other, self.id)

    def _check_same_truth(self, other: Table, truth: str) -> None:
        if len(other) != len(self.truth) or not other.has(truth):
            raise InputError(
                f"{other.name} pairs with {self.truth.name} by row only if both have the same {truth!r} "
                "column; name a column of ids with --id"
            )
        unlike = differing(np.asarray(self.truth.labels(truth)), np.asarray(other.labels(truth)))
        if unlike.any():
            cure = (
                "score both on the same truth"
                if self.id
                else "if the order differs, name a column of ids with --id"
            )
            raise InputError(
                f"{other.place(int(unlike.argmax()))}: {truth!r} differs from {self.truth.name}; {cure}"
            )

    def holder(self, column: str) -> Table:
        """Whichever table has this column, the truth's first."""
        return self.truth if self.truth.has(column) or not self.predictions.has(column) else self.predictions

    def units(
        self, by: Sequence[str] = (), group: Sequence[str] = (), weight: str | None = None
    ) -> UnitColumns:
        """Keywords for `update`. Rivals take the same, since their rows are in the same order."""
        columns = UnitColumns()
        if by:
            columns["by"] = {table.find(name): table.keys(name) for name, table in self._listed(by)}
        if group:
            columns["group"] = {name: _group_keys(table, name) for name, table in self._listed(group)}
        if weight is not None:
            table = self.holder(weight)
            columns["weight"] = values = table.numbers(weight)
            if (bad := (values < 0) | np.isinf(values)).any():
                raise InputError(
                    f"{table.place(int(bad.argmax()))}: {weight!r} must be a finite weight, 0 or more"
                )
        return columns

    def _listed(self, names: Sequence[str]) -> list[tuple[str, Table]]:
        """Each entry is a column, or several with commas between."""
        split = [[name] if self.holder(name).has(name) else name.split(",") for name in names]
        return [(name, self.holder(name)) for part in split for name in part]


def listed_names(names: Any) -> Sequence[str]:
    listed = [names] if isinstance(names, str) else [] if names is None else names
    if not (isinstance(listed, list | tuple) and all(isinstance(name, str) for name in listed)):
        raise InputError("with a file, by, group and weight are the names of columns, not their values")
    return listed


def _group_keys(table: Table, name: str) -> object:
    column = table.column(name)
    column.refuse(column.text() == "", "every row needs a group there")
    return column.keys()
