"""Scores a table that no process holds, in two passes over its pieces.

The first finds the classes, the slices, and where to cut the scores into even ranges. In the second, each piece
becomes the task's own Study, whose totals are added up and whose sorted scores are dealt to the ranges.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from assay.api.report import Report, ReportOptions, settled
from assay.api.tables import Rows
from assay.core.arrays import Array, Integers
from assay.core.errors import InputError, a_few
from assay.core.exhibits import Exhibits
from assay.core.units import Keys, Units
from assay.engines.cluster import connected
from assay.engines.shards import map_shards
from assay.engines.shuffle import shuffled
from assay.metrics import score_ranges
from assay.metrics.curve_points import accepts_too_many
from assay.metrics.ranged_sweep import RangedSweep, ranged_sweeps
from assay.readers.data_sets import Piece, is_data_set, is_large, list_files, pieces_of
from assay.readers.sources import Source
from assay.readers.tables import Table
from assay.stats.evidence import Evidence, Study
from assay.stats.merged import NO_ROWS, Merged, added, no_rows
from assay.stats.ranked import Ranked
from assay.stats.slices import partition
from assay.tasks.sweep_exhibits import sweep_exhibits
from assay.views.terminal import progress

PIECE_CELLS = 1 << 23
RANGE_ROWS = 1 << 23
MOST_SLICES = 1000

_SAMPLES_A_RANGE = 1024
_ALL = ""


class NeedsRowsError(InputError):
    """What was asked for takes all the rows in one process."""


def refuse(options: ReportOptions, **asked: object) -> None:
    """Names the first thing that cannot be had from pieces."""
    for name, value in (asked | {"interval bootstrap": options.get("interval") == "bootstrap"}).items():
        if value is not None and value is not False and value != ():
            raise NeedsRowsError(f"{name} is not available here: {NO_ROWS}; leave it out, or score one file")


def in_pieces(table: Source, client: Any, job: Callable[[], Report]) -> Report | None:
    """The job's report, or None for one file that is small, or that the options need whole."""
    if client is not None or is_data_set(table):
        return job()
    try:
        return job() if is_large(table) else None
    except NeedsRowsError:
        return None


class Task(Protocol):
    """How a task reads a piece. It travels to the workers."""

    def survey(self, table: Table) -> tuple[Any, Array | None]:
        """What the task must know of every piece before it scores any, and the scores that it ranks."""

    def study(self, table: Table, units: Units) -> Study: ...


class _Survey(NamedTuple):
    rows: int
    digest: Any
    sample: Array
    slices: Mapping[str, Array]


def _units(table: Table, by: Sequence[str]) -> Units:
    return Units.of(len(table), **Rows(table, table).units(by))


def _survey(task: Task, by: Sequence[str], share: float, shard: Sequence[Piece]) -> list[_Survey]:
    surveys = []
    for piece in shard:
        with piece.table() as table:
            if (units := _units(table, by)).count:
                digest, scores = task.survey(table)
                scores = np.empty(0) if scores is None else scores
                random = np.random.default_rng([piece.skipped, *piece.name.encode(errors="replace")])
                sample = random.choice(scores, random.binomial(len(scores), share))
                slices = {column: keys.values for column, keys in units.by.items()}
                _check_slices(sum(map(len, slices.values())))
                surveys.append(_Survey(units.count, digest, sample, slices))
    return surveys


def _check_slices(count: int) -> None:
    if count > MOST_SLICES:
        raise NeedsRowsError(
            f"there are {count:,} slices, and the limit for a data set is {MOST_SLICES:,}; "
            "slice by a coarser column"
        )


@dataclass(frozen=True)
class _Dealer:
    task: Task
    by: Sequence[str]
    scopes: Sequence[str]
    """All rows, and then each slice."""
    cuts: Array | None
    """None where nothing is ranked."""

    def __call__(self, shard: Sequence[Piece]) -> tuple[Any, list[score_ranges.Runs]]:
        totals: Any = {}
        dealt = []
        for piece in shard:
            with piece.table() as table:
                runs = dict.fromkeys(self.scopes, (np.empty(0), np.empty(0)))
                for scope, study in self._studies(table):
                    summed: list[Any] = [one for one in study.evidence if not isinstance(one, Ranked)]
                    own = {_name(one): one.totals(None) for one in summed} | {"rows": study.units.count}
                    totals = added(totals, {scope: own})
                    runs |= {scope: one.sweep().halves for one in study.evidence if isinstance(one, Ranked)}
            if self.cuts is not None:
                dealt.append(score_ranges.cut(list(chain(*runs.values())), self.cuts))
        parts = dealt[0] if len(dealt) == 1 else list(map(score_ranges.joined, zip(*dealt, strict=True)))
        return (totals, np.array([part.sizes for part in parts])), parts

    def _studies(self, table: Table) -> Iterator[tuple[str, Study]]:
        if (units := _units(table, self.by)).count:
            whole = self.task.study(table, Units(units.count))
            yield _ALL, whole
            for column in units.by:
                yield from ((name, whole.take(rows)) for name, rows in partition(units, column).items())


class DataSet:
    """The pieces of a table, surveyed."""

    def __init__(self, table: Source, columns: str, task: Task, by: Sequence[str], client: Any) -> None:
        """`columns` are the model's, which set how many rows a piece has."""
        files, self._others = list_files(table)
        self._files, self._by, self._client = len(files), by, client
        split = partial(pieces_of, columns=columns, cells=PIECE_CELLS)
        self._shards = list(_bundled(chain.from_iterable(map_shards(split, files, client))))
        self._range_rows = max(1, RANGE_ROWS // (1 + len(by)))
        work = partial(_survey, task, by, min(1, _SAMPLES_A_RANGE / self._range_rows))
        surveys = [*chain(*progress(map_shards(work, self._shards, client), len(self._shards), "Reading"))]
        if not surveys:
            raise InputError(f"{table} has no rows")
        self.rows = sum(survey.rows for survey in surveys)
        self.digests = [survey.digest for survey in surveys]
        self._sample = np.sort(np.concatenate([survey.sample for survey in surveys]))
        self._slices = _slice_names([survey.slices for survey in surveys])

    @contextmanager
    def merged(self, task: Task, like: Study, *, hull: bool = False) -> Iterator[tuple[Study, Any]]:
        """`like`, a study of a few rows, with the evidence of all of them; and their totals and `sweep`."""
        scopes, ranks = [_ALL, *chain(*self._slices)], any(isinstance(one, Ranked) for one in like.evidence)
        step = min(_SAMPLES_A_RANGE, self._range_rows)
        cuts = np.unique(self._sample[step::step])
        dealer = _Dealer(task, self._by, scopes, cuts if ranks else None)
        with shuffled(self._client) as ranges:
            dealing = ranges.deal(dealer, self._shards, ranks * (len(cuts) + 1), score_ranges.joined)
            each, sizes = zip(*progress(dealing, len(self._shards), "Scoring"), strict=True)
            totals = reduce(added, each)
            if totals.keys() != set(scopes) or totals[_ALL]["rows"] != self.rows:
                raise InputError(
                    "the files changed while they were being read; run again once all are written"
                )
            rows: Integers = np.sum(sizes, axis=0)
            for scope, sweep in zip(
                scopes, ranged_sweeps(rows, ranges.visit, hull=hull) if ranks else (), strict=False
            ):
                totals[scope]["sweep"] = sweep

            def study(scope: str) -> Study:
                evidence = [_merged(one, totals[scope]) for one in like.evidence]
                return replace(like, units=Units(totals[scope]["rows"]), evidence=evidence, truth=no_rows)

            sliced = [{name: study(name) for name in names} for names in self._slices]
            yield (
                replace(study(_ALL), sliced=sliced),
                {name: totals[_ALL][name] for name in map(_name, like.evidence)},
            )

    def report(self, study: Study, options: ReportOptions) -> Report:
        report = Report.of(study, {}, options)
        notes = [f"These files were left out, since they are no tables: {a_few(self._others)}."] * bool(
            self._others
        )
        readings = chain(*(one.formula(one.totals) for one in study.evidence if isinstance(one, Merged)))
        bare = [one.name for one in readings if one.has_interval and not one.closed_form]
        if settled(options)[2].interval != "none" and (
            bare := [one for one in bare if one in report.metrics]
        ):
            notes.append(f"There is no interval for {', '.join(bare)}: that takes resampling, and {NO_ROWS}.")
        return replace(report, notes=[*report.notes, *notes])


def _name(evidence: Evidence) -> str:
    """One piece may allow a figure that the whole does not, so evidence is not matched by its place."""
    return (
        "sweep"
        if isinstance(evidence, Ranked)
        else " ".join(getattr(evidence, "sums", [type(evidence).__name__]))
    )


def _merged(evidence: Any, totals: Mapping[str, Any]) -> Merged:
    return Merged(evidence.formula, totals[_name(evidence)])


def curves(sweep: RangedSweep | None, kinds: Sequence[str]) -> Exhibits:
    if sweep is None:
        return {}
    # Charts mark the EER, whose stretch has to be fetched while the ranges are still there.
    sweep.around(accepts_too_many)
    return sweep_exhibits(lambda: sweep, kinds)


def _bundled(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    """Small files share a shard, since every shard has a part of every range."""
    shard: list[Piece] = []
    cells = 0
    for piece in pieces:
        if shard and cells + piece.cells > PIECE_CELLS:
            yield shard
            shard, cells = [], 0
        shard.append(piece)
        cells += piece.cells
    yield from filter(None, [shard])


def _slice_names(found: Sequence[Mapping[str, Array]]) -> list[list[str]]:
    if any(own.keys() != found[0].keys() for own in found):
        raise InputError(f"the files spell {a_few(found[0])} in different ways; name the columns alike")
    keys = {
        column: Keys.joined([Keys(np.empty(0, np.int32), own[column]) for own in found])
        for column in found[0]
    }
    _check_slices(sum(len(one.values) for one in keys.values()))
    return [[f"{column}={value}" for value in one.values.tolist()] for column, one in keys.items()]


@contextmanager
def surveyed(table: Source, columns: str, task: Task, by: Any, client: Any) -> Iterator[DataSet]:
    names = [by] if isinstance(by, str) else [] if by is None else by
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise InputError("with a table, by names its columns")
    with connected(client) as cluster:
        yield DataSet(table, columns, task, names, cluster)
