"""Slices, groups and weights for tasks on files, from a table keyed by file name or image id."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, cast

from assay.core.arguments import stated
from assay.core.arrays import ArrayLike, as_array, check_same_index
from assay.core.errors import InputError, a_few
from assay.core.units import UnitColumns

if TYPE_CHECKING:
    from assay.readers.tables import Table


class SideOptions(TypedDict, total=False):
    """With `info`, the others name its columns. Without, they map each unit's name to its value."""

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
    ordered: bool = False,
) -> UnitColumns:
    """Keywords for `Units.of`. Each of `aliases` is another name for every unit, such as its file's.

    `ordered` says that the caller put the units in their order, so that a plain list of values will do.
    """
    if info is None:
        if any(isinstance(name, str) for name in (by, group, weight, id)):
            raise InputError(
                "by, group, weight and id name the columns of a side table; give one with `info`"
            )
        given = stated({"by": by, "group": group, "weight": weight})
        columns: Any = {key: in_order(value, key, [names, *aliases], ordered) for key, value in given.items()}
        return UnitColumns(ids=list(names), **columns)  # type: ignore[typeddict-item]
    return columns_of(side_rows(names, aliases, info, id), names, by, group, weight)


def array_columns(ids: ArrayLike, side: Any) -> UnitColumns:
    """The same for arrays, whose units have names only if they come with `ids`."""
    if ids is not None:
        columns = unit_columns(as_array(ids, "ids").tolist(), **side, ordered=True)
        check_same_index(**columns | UnitColumns(ids=ids))
        return columns
    if side.keys() & {"info", "id"}:
        raise InputError("arrays have no names to look up in `info`; give them with ids=")
    return cast(UnitColumns, side)


def unit_numbers(
    given: ArrayLike, option: str, namings: Sequence[Sequence[Any]], side: SideOptions, ordered: bool = False
) -> ArrayLike:
    """A task's own number for each unit: a column of the side table, or values as `in_order` takes them."""
    if not isinstance(given, str):
        return given if given is None else in_order(given, option, namings, ordered)
    if (info := side.get("info")) is None:
        raise InputError(f"{option} names a column of a side table; give one with `info`")
    return side_rows(namings[0], namings[1:], info, side.get("id")).numbers(given)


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
    from assay.api.tables import Rows, listed_names

    return UnitColumns(
        ids=list(names), **Rows(table, table).units(listed_names(by), listed_names(group), weight)
    )


def in_order(column: ArrayLike, option: str, namings: Sequence[Sequence[Any]], ordered: bool) -> ArrayLike:
    """A mapping or a pandas column that is keyed by the units' names becomes a list in their order."""

    def placed(part: ArrayLike) -> ArrayLike:
        return in_order(part, option, namings, ordered)

    if hasattr(column, "iloc") and _is_keyed(column.index, namings[0], ordered):
        return column.iloc[_rows_of(list(map(str, column.index)), namings, f"{option} has no entry")]
    if isinstance(column, Mapping):
        values = list(column.values())
        if all(map(_is_column, values)):
            return {name: placed(value) for name, value in column.items()}
        return [values[row] for row in _rows_of(list(map(str, column)), namings, f"{option} has no entry")]
    if isinstance(column, list | tuple) and column and all(hasattr(part, "iloc") for part in column):
        return list(map(placed, column))
    if not ordered:
        raise InputError(
            f"files are paired by name, never by position, so {option} cannot be a plain list; "
            "give a dict or a pandas column indexed by their names, or a side table with `info`"
        )
    return column


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _is_keyed(index: Any, names: Sequence[Any], ordered: bool) -> bool:
    """A frame's own row numbers name nothing. Beside arrays, only an index of their ids does."""
    keys = set(map(str, index))
    if index.name is None and keys == set(map(str, range(len(index)))):
        return False
    if ordered and index.inferred_type == "string":
        return not set(map(_last_part, keys)).isdisjoint(_last_part(str(name)) for name in names)
    return not ordered or keys == set(map(str, names))


def _stem(name: str) -> str:
    return re.sub(r"(?i)\.[a-z][a-z0-9]{1,3}(\.gz)?$", "", name.replace("\\", "/")).casefold()


def _last_part(name: str) -> str:
    return _stem(name).rpartition("/")[2]


def _rows_of(keys: Sequence[str], namings: Sequence[Sequence[Any]], fault: str) -> list[int]:
    """Matches exactly, or else without extensions, or else without folders too, if that stays unambiguous."""
    missing = list(namings[0])
    for simplify in (str, _stem, _last_part):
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
