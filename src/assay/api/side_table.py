"""Slices, groups and weights for tasks on files, from a table keyed by file name or image id."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from assay.core.arrays import ArrayLike
from assay.core.errors import InputError, a_few
from assay.core.units import UnitColumns

if TYPE_CHECKING:
    from assay.readers.tables import Table


class SideOptions(TypedDict, total=False):
    """With `info`, the others name its columns. Without, they list or map a value for each unit."""

    info: str | os.PathLike[str] | None
    id: str | None
    """The column of file names or image ids. The default is the first."""
    by: ArrayLike
    group: ArrayLike
    weight: ArrayLike


def unit_columns(
    names: Sequence[Any],
    aliases: Sequence[Sequence[Any]] = (),
    *,
    info: str | os.PathLike[str] | None = None,
    id: str | None = None,
    by: ArrayLike = None,
    group: ArrayLike = None,
    weight: ArrayLike = None,
) -> UnitColumns:
    """Keywords for `Units.of`. Each of `aliases` is another name for every unit, such as its file's."""
    if info is None:
        if any(isinstance(name, str) for name in (by, group, weight, id)):
            raise InputError(
                "by, group, weight and id name the columns of a side table; give one with `info`"
            )
        given = {"by": by, "group": group, "weight": weight}
        columns: Any = {key: in_order(value, names) for key, value in given.items() if value is not None}
        return UnitColumns(ids=list(names), **columns)  # type: ignore[typeddict-item]
    return columns_of(side_rows(names, aliases, info, id), names, by, group, weight)


def side_rows(
    names: Sequence[Any], aliases: Sequence[Sequence[Any]], info: str | os.PathLike[str], id: str | None
) -> "Table":
    """The side table with a row for each unit, in order."""
    import polars as pl

    from assay.readers.tables import read_table

    table = read_table(info)
    id = table.find(id or table.columns[0])
    table = table.without_repeats(id)
    keys = [str(key) for key in table.keys(id)]
    return table.take(pl.Series(_rows_of(keys, [names, *aliases], f"{table.name} has no row in {id!r}")))


def columns_of(table: "Table", names: Sequence[Any], by: Any, group: Any, weight: Any) -> UnitColumns:
    """The named columns of a table that has a row for each unit."""
    from assay.api.tables import Rows

    return UnitColumns(ids=list(names), **Rows(table, table).units(_names(by), _names(group), weight))


def _names(columns: str | Sequence[str] | None) -> Sequence[str]:
    return [columns] if isinstance(columns, str) else columns or ()


def in_order(column: ArrayLike, names: Sequence[Any]) -> ArrayLike:
    """A mapping from units' names to values becomes a list. Anything else is in order already."""
    if not isinstance(column, Mapping):
        return column
    values = list(column.values())
    if all(hasattr(value, "__len__") and not isinstance(value, str) for value in values):
        return {name: in_order(value, names) for name, value in column.items()}
    return [
        values[row] for row in _rows_of([str(key) for key in column], [names], "the mapping has no entry")
    ]


def _stem(name: str) -> str:
    return re.sub(r"(?i)\.[a-z][a-z0-9]{1,3}(\.gz)?$", "", name.replace("\\", "/")).casefold()


def _rows_of(keys: Sequence[str], namings: Sequence[Sequence[Any]], fault: str) -> list[int]:
    """Matches exactly, or else without extensions, or else without folders too, if that stays unambiguous."""
    missing = list(namings[0])
    for simplify in (str, _stem, lambda name: _stem(name).rpartition("/")[2]):
        simple = list(map(simplify, keys))
        uses = Counter(simple)
        row_of = {key: row for row, key in enumerate(simple) if uses[key] == 1}
        for naming in namings:
            wanted = [simplify(str(name)) for name in naming]
            if len(set(wanted)) < len(set(naming)):
                continue
            lacking = [name for name, key in zip(naming, wanted, strict=True) if key not in row_of]
            if not lacking:
                return [row_of[key] for key in wanted]
            missing = min(missing, lacking, key=len)
    raise InputError(f"{fault} for {len(missing):,} of the units ({a_few(missing)}); it has {a_few(keys, 3)}")
