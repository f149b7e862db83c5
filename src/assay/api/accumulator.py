"""What every accumulator shares: keeping batches, merging, and the way to a report."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any, Generic, Self, TypeAlias, TypeVar, Unpack

import numpy as np

from assay.api.report import Report, ReportOptions, settled
from assay.core.arguments import rivals_of
from assay.core.arrays import Array, ArrayLike, Flags
from assay.core.errors import InputError
from assay.core.threads import KEEPING
from assay.core.units import Units
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.stats.pairing import differing

Batch = TypeVar("Batch")
Columns: TypeAlias = Mapping[str, Array]
"""The usual kind of batch: named arrays whose first axis is the unit."""

# The same input in a batch of another size comes out of a network a few digits apart.
REPEAT_TOLERANCE = 1e-3


class Accumulator(ABC, Generic[Batch]):
    """Scores a batch at a time. It holds only plain data, so it can be pickled and sent between processes.

    A task's `update` checks and reduces its input to a batch that shares no memory with the caller, and then
    calls `_keep` as its last step, so that an update that fails changes nothing.
    """

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        """A frozen dataclass of plain values. Only accumulators with equal settings merge."""
        self._kept: list[tuple[Batch, Units]] = []

    @abstractmethod
    def _study(self, batches: Sequence[Batch], units: Units, options: Options) -> Study:
        """Everything kept so far as evidence. Repeated ids are still in: see `gathered`."""

    def _keep(self, batch: Batch, units: Units) -> Self:
        if units.count:
            with KEEPING:
                self._check_fits(batch, units)
                self._kept.append((batch, units))
        return self

    def _check_fits(self, batch: Batch, units: Units) -> None:
        """Refuses a batch that is unlike the earlier ones. A task may add checks of its own."""
        if self._kept and (odd := self._kept[0][1].layout ^ units.layout):
            raise InputError(
                f"some batches have {min(odd)} and others do not; give it with every batch or none"
            )

    def __len__(self) -> int:
        """The units seen so far, repeats included."""
        return sum(units.count for _, units in self._kept)

    def reset(self) -> None:
        self._kept = []

    def merge(self, other: Self) -> Self:
        """Adds what `other` has seen to this accumulator, and returns it."""
        if type(other) is not type(self):
            raise InputError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
        if other.settings != self.settings:
            raise InputError(f"cannot merge accumulators {_unlike(self.settings, other.settings)}")
        if other._kept:
            with KEEPING:
                self._check_fits(*other._kept[0])
                self._kept.extend(list(other._kept))
        return self

    def merge_ranks(self, group: Any = None) -> Self:
        """A new accumulator with what all ranks of `torch.distributed` have seen. Every rank must call it."""
        from assay.engines.ranks import from_all_ranks

        merged = copy.copy(self)
        merged.reset()
        for part in from_all_ranks(self, group):
            merged.merge(part)
        return merged

    def report(
        self, *, against: Self | Mapping[str, Self] | None = None, **options: Unpack[ReportOptions]
    ) -> Report:
        """The figures so far. `against` is another model's accumulator, or several by name."""
        _, _, settings = settled(options)
        rivals = rivals_of(against, paths=False)
        if strays := [
            type(rival).__name__ for rival in rivals.values() if not isinstance(rival, Accumulator)
        ]:
            raise InputError(
                f"against takes an accumulator or a dict of them, not {strays[0]}; reports go to compare"
            )
        studies = {name: rival._whole_study(settings) for name, rival in rivals.items()}
        return Report.of(self._whole_study(settings), studies, options)

    def _whole_study(self, options: Options) -> Study:
        return self._study(*self._joined(), options)

    def _joined(self) -> tuple[Sequence[Batch], Units]:
        if not self._kept:
            raise InputError("there is nothing to score: no data has been given")
        batches, parts = zip(*self._kept, strict=True)
        units = Units.joined(parts)
        largest = 1.0 if units.weight is None else units.weight.max()
        if not largest:
            raise InputError("every weight is 0, so there is nothing to score")
        # MCC multiplies four sums of weights.
        if not 1e-50 <= largest <= 1e50:
            raise InputError(f"the largest weight is {largest:.3g}, too far from 1; divide all weights by it")
        return batches, units


def is_empty(batch: ArrayLike) -> bool:
    """Whether it is an array with no units, as a filter or a small shard can leave."""
    return tuple(getattr(batch, "shape", ()))[:1] == (0,)


def _unlike(ours: Any, theirs: Any) -> str:
    if is_dataclass(ours) and not isinstance(ours, type):
        for name, value in asdict(ours).items():
            if value != asdict(theirs)[name]:
                return (
                    f"whose {name} differs ({value!r:.60} and {getattr(theirs, name)!r:.60}); make them alike"
                )
    return "whose settings differ; make them alike"


def gathered(batches: Sequence[Columns], units: Units) -> tuple[Columns, Units]:
    """The batches end to end. A repeated unit counts once if its copies agree, and is an error if not."""
    columns = batches[0]
    if len(batches) > 1:
        columns = {name: np.concatenate([batch[name] for batch in batches]) for name in columns}
    originals = units.originals()
    if originals is None:
        return columns, units
    is_first = originals == np.arange(units.count)
    repeats = np.flatnonzero(~is_first)
    beside = [keys.codes for keys in (*units.by.values(), *units.group)]
    for column in [*columns.values(), *beside, *([] if units.weight is None else [units.weight])]:
        refuse_conflicts(
            differing(column[repeats], column[originals[repeats]], REPEAT_TOLERANCE), repeats, units
        )
    kept = np.flatnonzero(is_first)
    return {name: column[kept] for name, column in columns.items()}, units.take(kept)


def refuse_conflicts(conflicting: Flags, repeats: Array, units: Units) -> None:
    if conflicting.any():
        raise InputError(
            f"ids came more than once with different values: {units.name_ids(repeats[conflicting])}; "
            "give each unit its own id"
        )
