"""Models are often named by their paths. Views show only the part that tells them apart."""

import re
from dataclasses import replace

from assay.core.result import Result

_SHORT_ENOUGH = 24


def short_names(result: Result) -> dict[str, str]:
    """`runs/a/pred.json` and `runs/b/pred.json` become `a` and `b`. A lone path keeps its last two parts."""
    names = [result.model, *(rival.name for rival in result.rivals)]
    paths = [re.split(r"(?<=[/\\])(?=.)", name) for name in names]
    if max(map(len, names)) <= _SHORT_ENOUGH or max(map(len, paths)) == 1:
        return {name: name for name in names}
    if not result.rivals:
        return {result.model: "".join(paths[0][-2:])}
    for end in (0, -1):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            for path in paths:
                path.pop(end)
    short = ["".join(path).rstrip("/\\") for path in paths]
    return dict(zip(names, short if len(set(short)) == len(names) else names, strict=True))


def with_short_names(result: Result) -> Result:
    short = short_names(result)
    rivals = [replace(rival, name=short[rival.name]) for rival in result.rivals]
    return replace(result, model=short[result.model], rivals=rivals)
