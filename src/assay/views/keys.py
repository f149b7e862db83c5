"""Names of classes and slices as parts of a key that TensorBoard, MLflow and Weights & Biases all take."""

import re
from collections.abc import Iterable

_SPELT = str.maketrans({"<": "lt", ">": "gt", "=": "eq", "+": "plus"})
# MLflow also refuses keys that are no plain relative path, and those above 250 characters.
_UNFIT = re.compile(r"[^\w.\- ]+|^\.*$")
_LONGEST = 80


def logger_paths(scopes: Iterable[Iterable[str]]) -> list[str]:
    """`/region/north` for ("region", "north"). Scopes that come out alike are numbered."""
    paths: dict[str, None] = {}
    for steps in scopes:
        path = plain = "".join(f"/{_UNFIT.sub('_', step.translate(_SPELT))[:_LONGEST]}" for step in steps)
        copies = 1
        while path in paths:
            copies += 1
            path = f"{plain}_{copies}"
        paths[path] = None
    return list(paths)
