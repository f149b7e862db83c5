"""The one resampler. It keeps each figure's moments, never its resampled values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.threads import parallel, spans
from assay.stats.evidence import Evidence, Reading
from assay.stats.options import Options
from assay.stats.plan import FEWEST_UNITS, Plan

Lanes: TypeAlias = Callable[[Array], tuple[Floats, Floats]]
"""From counts[cluster, lane] to the values and the supports, each as [lane, figure]."""


class Found(NamedTuple):
    """A reading, and where it came from."""

    part: int
    position: int
    reading: Reading
    width: int
    """The most values in any reading of that part. A mean over classes works them all out on the way."""


class Moments(NamedTuple):
    bias: Floats
    variance: Floats
    units: Floats
    """How many equal, independent units each figure rests on."""
    variance_units: Floats
    """How many its variance rests on, for Student's t."""


def lanes_of(evidence: Sequence[Evidence], chosen: Sequence[Found], plan: Plan) -> Lanes:
    """The chosen readings side by side, with a column for each class of a per-class one."""
    resamplers = {part: evidence[part].resampler(plan.clusters) for part in {found.part for found in chosen}}
    ends = np.cumsum([np.size(found.reading.value) for found in chosen]).tolist()

    def lanes(counts: Array) -> tuple[Floats, Floats]:
        readings = {part: resampler(counts) for part, resampler in resamplers.items()}
        values, supports = np.full((2, ends[-1], counts.shape[1]), np.nan)
        for found, start, end in zip(chosen, [0, *ends], ends, strict=False):
            reading = readings[found.part][found.position]
            values[start:end] = np.transpose(reading.value)
            if reading.support is not None:
                supports[start:end] = np.transpose(reading.support)
        return values.T, supports.T

    return lanes


def resample(lanes: Lanes, figures: int, plan: Plan, options: Options) -> Moments:
    """`figures` is how many values a lane works out, which sets how many lanes go at a time."""

    def sums(span: slice) -> Floats:
        with np.errstate(all="ignore"):
            values, supports = lanes(plan.resamples(options.seed, span))
            # Measured from the lane of ones, any offset of a binned resampler cancels.
            shifts = values[1:] - values[0]
            defined = np.isfinite(shifts)
            shifts[~defined] = 0
            wobble = np.square(supports[1:] / supports[0] - 1)
        return np.stack([defined.sum(0), shifts.sum(0), np.square(shifts).sum(0), wobble.sum(0)])

    jobs = spans(options.resamples, 250 if figures < 5000 else 50 if figures < 25_000 else 10)
    defined, shifts, squares, wobble = np.sum(parallel(sums, jobs), 0)
    with np.errstate(all="ignore"):
        bias = shifts / defined
        variance = np.maximum(squares - shifts * bias, 0) / (defined - 1)
        # A sum under Poisson counts has a relative variance of one over Kish's number, or four over it
        # where each unit takes the product of two counts.
        units = (1 if plan.sides is None else 4) * options.resamples / wobble
    units = np.maximum(np.fmin(units, plan.effective), 1)
    return Moments(bias, variance, units, np.maximum(units * plan.evenness, np.minimum(units, FEWEST_UNITS)))
