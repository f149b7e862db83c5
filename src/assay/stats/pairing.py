"""Lines two models' units up, and refuses models that were not scored on the same data."""

import numpy as np

from assay.core.arrays import Array, Flags
from assay.core.errors import InputError
from assay.core.units import Keys, Units
from assay.stats.evidence import Study


def aligned(ours: Study, theirs: Study) -> Study:
    """`theirs` in the order of `ours`: by id where both have ids, else by position."""
    if ours.task != theirs.task:
        raise InputError(f"a {ours.task} report cannot be compared with a {theirs.task} report")
    unit = ours.unit_name
    if ours.units.ids and theirs.units.ids:
        theirs = _in_order_of(ours, theirs, Keys.joined([ours.units.ids, theirs.units.ids]))
    elif ours.units.count != theirs.units.count:
        raise InputError(
            f"the models were scored on {ours.units.count:,} and {theirs.units.count:,} {unit}s; "
            f"a paired comparison needs the same {unit}s"
        )
    if (unlike := differing(ours.truth(), theirs.truth())).any():
        raise InputError(
            f"the two models' truth differs at {unlike.sum():,} {unit}s ({ours.units.name_ids(unlike)}); "
            f"score both on the same truth and positive class, in one order or with ids"
        )
    if not _same_weights(ours.units, theirs.units):
        raise InputError("the models were scored with different weights; give both the same")
    if not _same_groups(ours.units, theirs.units):
        raise InputError("the models were scored with different groups; give both the same")
    return theirs


def differing(ours: Array, theirs: Array, tolerance: float = 0.0) -> Flags:
    """Which rows differ. NaN equals NaN, and floats may be off by a relative `tolerance`."""
    if ours.shape != theirs.shape:
        return np.ones(len(ours), bool)
    if (ours.dtype.kind in "OSTU") != (theirs.dtype.kind in "OSTU"):
        ours, theirs = ours.astype(str), theirs.astype(str)
    if ours.dtype.kind == "f":
        unlike = ~np.isclose(ours, theirs, rtol=tolerance, atol=tolerance / 100, equal_nan=True)
    else:
        unlike = np.not_equal(ours, theirs)
    return np.asarray(unlike.any(axis=tuple(range(1, unlike.ndim))))


def _in_order_of(ours: Study, theirs: Study, ids: Keys) -> Study:
    wanted, given = ids.codes[: ours.units.count], ids.codes[ours.units.count :]
    if np.array_equal(wanted, given):
        return theirs
    place = np.full(len(ids.values), -1)
    place[given] = np.arange(len(given))
    order = place[wanted]
    for which, study, alone in (("first", ours, order < 0), ("second", theirs, ~np.isin(given, wanted))):
        if alone.any():
            raise InputError(
                f"only the {which} model was scored on {alone.sum():,} {ours.unit_name}s "
                f"({study.units.name_ids(alone)}); a paired comparison needs the same ids"
            )
    return theirs.take(order)


def _same_weights(ours: Units, theirs: Units) -> bool:
    if ours.weight is None or theirs.weight is None:
        return ours.weight is theirs.weight
    return np.allclose(ours.weight / ours.weight.max(), theirs.weight / theirs.weight.max(), 1e-9, 0)


def _same_groups(ours: Units, theirs: Units) -> bool:
    return len(ours.group) == len(theirs.group) and not any(
        differing(one.decoded(), other.decoded()).any()
        for one, other in zip(ours.group, theirs.group, strict=True)
    )
