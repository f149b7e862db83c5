"""A result laid out as tables of text, which the terminal, Markdown and the page each dress in their way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assay.core.result import Figure, Result, Table
from assay.views import wording
from assay.views.entries import (
    ABSENT,
    MORE_COLUMNS,
    Entry,
    Sheet,
    as_counts,
    cell_entry,
    figure_entry,
    methods,
    name_entry,
    p_entry,
    remarks,
    without_blank_columns,
    words,
)
from assay.views.order import class_figure, figure_names, worst_classes, worst_slices
from assay.views.rivalry import difference_sheet, ranking_sheets

_MOST_CELLS = 16_000


@dataclass(frozen=True)
class Room:
    """How much a view can show."""

    rows: int
    """A longer table is cut to `kept` rows."""
    kept: int
    listed: int
    """A task's own table is cut to this many rows, if it has more than `columns`."""
    columns: int
    every_interval: bool

    def fits(self, rows: int, columns: int) -> int:
        """How many of the rows to show."""
        return min(rows if rows <= self.rows else self.kept, _MOST_CELLS // max(columns, 1))


BRIEF = Room(rows=24, kept=10, listed=5, columns=12, every_interval=False)
FULL = Room(rows=1500, kept=1500, listed=1500, columns=48, every_interval=True)


def summary_sheets(result: Result) -> list[Sheet]:
    """The figures with their differences beside them, for a view that has the width."""
    figures = figure_sheet(result)
    if not result.comparison:
        return [figures]
    differences, ranking = difference_sheet(result, result.comparison), ranking_sheets(result)
    beside = {name: row[1:] for name, row in zip(result.comparison, differences.rows, strict=True)}
    header = differences.header[1:]
    blank = [Entry("")] * len(header)
    rows = [[*row, *beside.get(name, blank)] for name, row in zip(result.metrics, figures.rows, strict=True)]
    footnotes = [*figures.footnotes, f"The difference is {differences.title}.", *differences.footnotes]
    return [*ranking, Sheet(figures.title, [*figures.header, *header], rows, list(dict.fromkeys(footnotes)))]


def figure_sheet(result: Result) -> Sheet:
    """The figures of the whole set."""
    sides = [(result.model, result.metrics), *((rival.name, rival.metrics) for rival in result.rivals[:1])]
    titles = [name for name, _ in sides] if result.rivals else ["value"]
    rows = [
        [
            name_entry(name, result),
            *(figure_entry(figures.get(name, ABSENT), with_method=True) for _, figures in sides),
        ]
        for name in result.metrics
    ]
    rows = [as_counts([row])[0] for row in rows]
    with_intervals = any(entry.interval for row in rows for entry in row)
    title = f"Figures, with {wording.level(result)} intervals" if with_intervals else "Figures"
    footnotes = methods("Intervals", result.metrics) + remarks(result.metrics.items())
    return Sheet(title, words("figure", *titles), rows, footnotes)


def detail_sheets(result: Result, room: Room) -> list[Sheet]:
    """The classes, the slices and the task's own tables."""
    sheets = [_classes(result, room)] if result.per_class else []
    sheets += [_slices(result, room)] if result.slices else []
    return sheets + [sheet for table in result.tables.values() if (sheet := _table(table, room))]


def _classes(result: Result, room: Room) -> Sheet:
    lead = class_figure(result)
    names = list(dict.fromkeys([lead, *figure_names(result.per_class.values())]))
    fits, noun = room.fits(len(result.per_class), len(names)), wording.class_noun(result)
    labels = worst_classes(result)[:fits] if fits < len(result.per_class) else list(result.per_class)
    rows = [[*words(label), *_figures(result.per_class[label], names, room)] for label in labels]
    shown = (
        (f"{name} of {label}", each) for label in labels for name, each in result.per_class[label].items()
    )
    footnotes = remarks(shown, most=1) + _left_out(len(labels), len(result.per_class), noun, "worst")
    header = [*words(noun), *map(name_entry, names)]
    return Sheet(wording.plural(noun).capitalize(), header, as_counts(rows), footnotes)


def _slices(result: Result, room: Room) -> Sheet:
    names = list(
        dict.fromkeys([result.primary, *figure_names(part.metrics for part in result.slices.values())])
    )
    names = names if room.every_interval else names[:1]
    fits = room.fits(len(result.slices), len(names))
    keys = worst_slices(result)[:fits] if fits < len(result.slices) else list(result.slices)
    rows = []
    for key in keys:
        part = result.slices[key]
        lead, *others = _figures(part.metrics, names, room)
        flag = Entry("worse" if part.worse else "", tone="bad")
        units = Entry(f"{part.units:,}", value=part.units)
        rows.append([*words(key), units, lead, p_entry(part.p_adjusted), flag, *others])
    first, *rest = map(name_entry, names)
    header = [*words("slice", f"{result.unit_name}s"), first, *words("p", "flag"), *rest]
    footnotes = remarks((key, result.slices[key].metrics.get(result.primary, ABSENT)) for key in keys)
    if any(part.p_adjusted is not None for part in result.slices.values()):
        footnotes.append(
            f"p tests whether a slice's {result.primary} is worse than the rest's, with Holm's correction."
        )
    footnotes += _left_out(len(keys), len(result.slices), "slice", "worst")
    return without_blank_columns(Sheet("Slices", header, rows, footnotes))


def _table(table: Table, room: Room) -> Sheet | None:
    """A matrix is shown whole or not at all."""
    columns = table.columns[: room.columns]
    is_matrix = len(table.rows) > 1 and all(
        str(row[0]) == name for row, name in zip(table.rows, table.columns[1:], strict=False)
    )
    if not table.rows or (is_matrix and len(table.columns) > room.columns):
        return None
    wanted = len(table.rows) if len(table.rows) <= room.columns else room.listed
    rows = table.rows[: min(wanted, room.fits(len(table.rows), len(columns)))]
    footnotes = _left_out(len(rows), len(table.rows), "row", "first")
    footnotes += [MORE_COLUMNS] * (len(columns) < len(table.columns))
    entries = [[cell_entry(value) for value in row[: room.columns]] for row in rows]
    return Sheet(wording.inert(table.title), words(*columns), as_counts(entries), footnotes, spills=is_matrix)


def _figures(figures: Mapping[str, Figure], names: Sequence[str], room: Room) -> list[Entry]:
    return [
        figure_entry(figures.get(name, ABSENT), room.every_interval or name == names[0]) for name in names
    ]


def _left_out(shown: int, total: int, noun: str, which: str) -> list[str]:
    if shown == total:
        return []
    return [f"These are the {which} {shown:,} of {wording.count(total, noun)}; the JSON has them all."]
