"""Evidence whose units are gone: totals that shards added up, and the formula that reads them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from assay.core.errors import InputError
from assay.stats.evidence import Reading

NO_ROWS = "a data set that is scored in pieces keeps no rows"


def no_rows(*wanted: object) -> NoReturn:
    raise InputError(f"{NO_ROWS}, so it cannot be compared with another model or resampled")


@dataclass(frozen=True)
class Merged:
    formula: Callable[[Any], Sequence[Reading]]
    totals: Any
    """Whatever the formula takes: named totals, or a sweep."""

    take = resampler = no_rows

    def read(self, weight: object) -> list[Reading]:
        """A figure that only resampling could give an interval has none."""
        return [
            one if one.closed_form else replace(one, metric=replace(one.metric, has_interval=False))
            for one in self.formula(self.totals)
        ]


def added(ours: Any, theirs: Any) -> Any:
    """The sum of two numbers or arrays, or of two mappings of them, key by key."""
    if not isinstance(ours, Mapping):
        return ours + theirs
    return {**ours, **{key: added(ours[key], one) if key in ours else one for key, one in theirs.items()}}
