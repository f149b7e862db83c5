"""Classification as a whole job."""

from collections.abc import Mapping
from typing import Any, Unpack

from assay.api.classify_meter import Classification
from assay.api.report import Report, ReportOptions, settled
from assay.core.arguments import is_path, rivals_of, stated, take
from assay.core.arrays import ArrayLike
from assay.core.errors import InputError
from assay.core.units import UnitColumns
from assay.tasks.classification.settings import SettingOptions


class TableOptions(UnitColumns, total=False):
    table: Any
    id: str | None
    against_file: Any
    client: Any


class ClassifyOptions(SettingOptions, TableOptions, ReportOptions, total=False):
    pass


def classify(
    *given: ArrayLike,
    truth: ArrayLike = None,
    score: ArrayLike = None,
    logits: ArrayLike = None,
    pred: ArrayLike = None,
    confidence: ArrayLike = None,
    against: ArrayLike | Mapping[str, ArrayLike] = None,
    **keywords: Unpack[ClassifyOptions],
) -> Report:
    """Every figure that the input allows, with intervals. `Classification` describes the arguments.

        classify(truth, score=score)                                        arrays
        classify("t.csv", truth="label", score="p*")                        columns of a table
        classify("truth.csv", "p.csv", id="id", truth="label", pred="pred")  of two, joined by id

    `against` is another model's output, given as this one's was, or a mapping of several by name.

    With tables, which may also be given as `table`, the options are those of `assay classify`. A folder or a
    pattern is read in pieces: on a cluster if `client` is a Dask client or a scheduler's address.
    """
    options: Any = dict(keywords)
    settings, others = (stated(take(options, kind)) for kind in (SettingOptions, TableOptions))
    settled(options)
    meter = Classification(**settings)
    outputs = stated({"score": score, "logits": logits, "pred": pred, "confidence": confidence})
    if truth is None:
        if len(given) != 1:
            raise InputError("give the truth, and then the model's output by name: score=, logits= or pred=")
        truth, given = given[0], ()
    if paths := (*given, *_several(others.pop("table", ()))):
        return _of_tables(paths, truth, outputs, against, others, meter, options)
    if is_path(truth) or others.keys() - UnitColumns.__annotations__.keys():
        raise InputError(
            "names of columns, id, against_file and client go with a table, "
            "as in classify('t.csv', truth='label', score='p')"
        )
    meter.update(truth, **outputs, **others)
    kind = next(iter(outputs))
    models = rivals_of(against, paths=False)
    rivals = {name: meter._rival().update(truth, **{kind: one}, **others) for name, one in models.items()}
    return meter.report(against=rivals, **options)


def _several(values: Any) -> Any:
    return (
        values
        if isinstance(values, Mapping)
        else tuple(values)
        if isinstance(values, list | tuple)
        else (values,)
    )


def _of_tables(
    paths: Any, truth: Any, outputs: Any, against: Any, others: Any, meter: Classification, options: Any
) -> Report:
    from assay.api.classify_table import TableJob

    client = others.pop("client", None)
    lists: dict[str, Any] = {"against": () if against is None else against}
    lists |= {name: others.pop(name) for name in ("by", "group", "against_file") if name in others}
    lists = {name: _several(values) for name, values in lists.items()}
    names = [*paths, truth, *outputs.values(), *others.values()]
    names += [
        one for some in lists.values() for one in (some.values() if isinstance(some, Mapping) else some)
    ]
    if "ids" in others or not all(map(is_path, names)):
        raise InputError(
            "with a table, give its path, and the names of its columns as truth, score, id and the rest"
        )
    return TableJob(paths=paths, truth=truth, outputs=outputs, **lists, **others).report(
        meter, options, client
    )
