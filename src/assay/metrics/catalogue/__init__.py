"""Every metric, declared once. Each module here lists one area's as `METRICS`.

A module named after a task comes first for that task's figures, so a name may mean more than one thing.
"""

import pkgutil
import re
from functools import cache, lru_cache
from importlib import import_module

from assay.metrics.metric import Metric

# `optimum_f1` and `f1_macro` are both F1.
_VARIANT = re.compile(
    r"^(optimum|maximum|pooled|permuted|tuned|mean|case)_|_(macro|micro|weighted|samples|ovo)$"
)


@cache
def areas() -> dict[str, tuple[Metric, ...]]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: tuple(import_module(f"{__name__}.{name}").METRICS) for name in names}


def all_metrics() -> list[Metric]:
    return list(dict.fromkeys(metric for metrics in areas().values() for metric in metrics))


@lru_cache(maxsize=1024)
def describe(figure: str, task: str = "") -> Metric | None:
    """The metric behind a figure's name, such as `f1_macro` or `top5_error`."""
    candidates = [*areas().get(task, ()), *areas()["counts"], *all_metrics()]
    for metric in candidates:
        if metric.name == figure or (metric.pattern and re.fullmatch(metric.pattern, figure)):
            return metric
    plainer = _VARIANT.sub("", figure, count=1)
    return describe(plainer, task) if plainer != figure else None
