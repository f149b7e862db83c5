"""A table's columns as the arguments of `Classification.update`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assay.core.errors import InputError, a_few
from assay.core.threads import parallel
from assay.metrics.probabilities import SLACK
from assay.readers.tables import Table


def read_outputs(table: Table, outputs: Mapping[str, str], besides: Sequence[str]) -> dict[str, Any]:
    """The columns that `outputs` names for each argument. Patterns pass over those with another use."""
    taken = [*besides, *outputs.values()]
    return {kind: read_columns(table, table.match(cols, taken), kind) for kind, cols in outputs.items()}


def read_columns(table: Table, names: Sequence[str], kind: str) -> Any:
    table.load(names)
    if kind == "confidence" and len(names) > 1:
        raise InputError(f"confidence takes one column, not {a_few(names)}; for one a class, use score")
    if (
        len(names) == 1
        and kind in ("score", "logits")
        and (matrix := table.column(names[0]).lists()) is not None
    ):
        return matrix
    if len(names) == 1 and kind == "pred":
        return table.labels(names[0])
    if kind == "confidence":
        values = table.numbers(names[0])
        if (odd := np.abs(values - 0.5) > 0.5 + SLACK).any():
            raise InputError(
                f"{table.place(int(odd.argmax()))}: {names[0]!r} must be a probability, from 0 to 1"
            )
        return values
    return dict(zip(names, parallel(table.labels if kind == "pred" else table.numbers, names), strict=True))
