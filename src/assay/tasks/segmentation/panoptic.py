"""Matches one image's predicted segments to the truth's, for panoptic quality."""

from typing import NamedTuple

import numpy as np

from assay.core.arrays import Array
from assay.core.errors import InputError, a_few
from assay.core.exhibits import Outcome, preview
from assay.tasks.segmentation.masks import check_same_shape
from assay.tasks.segmentation.pairs import Pairs, count_pairs


class Segments(NamedTuple):
    """An image's map of segment ids, where 0 is void, and the columns of its list of segments."""

    source: str
    map: Array
    ids: Array
    classes: Array
    crowds: Array


class Matches(NamedTuple):
    """What each segment adds to its class's totals."""

    classes: Array
    tp: Array
    fp: Array
    fn: Array
    iou: Array


def match_segments(truth: Segments, pred: Segments) -> Matches:
    iou, false = _match(truth, pred)
    classes = np.concatenate([truth.classes[~truth.crowds], pred.classes[false]])
    iou = np.append(iou[~truth.crowds], np.zeros(false.sum()))
    is_false = np.arange(len(classes)) >= len(classes) - false.sum()
    return Matches(classes, iou > 0, is_false, (iou == 0) & ~is_false, iou)


def segment_outcomes(truth: Segments, pred: Segments) -> Array:
    """A small picture, in which each pixel has the outcome of its segments."""
    iou, false = _match(truth, pred)
    missed = np.isin(preview(truth.map), truth.ids[(iou == 0) & ~truth.crowds])
    false = np.isin(preview(pred.map), pred.ids[false])
    kinds = {
        Outcome.WRONG_CLASS: missed & false,
        Outcome.MISS: missed,
        Outcome.FALSE_ALARM: false,
        Outcome.HIT: np.isin(preview(truth.map), truth.ids[iou > 0]),
    }
    return np.select(list(kinds.values()), list(kinds), Outcome.IGNORED).astype(np.uint8)


def _match(truth: Segments, pred: Segments) -> tuple[Array, Array]:
    """Each true segment's IoU with its match, or 0, and whether each predicted segment is false."""
    check_same_shape(truth.map, pred.map, truth.source, pred.source)
    pairs = count_pairs(truth.map[None], pred.map[None]).merged()
    rows, truth_area = _places(truth, pairs.truth, pairs)
    columns, pred_area = _places(pred, pairs.pred, pairs)
    if absent := pred.ids[pred_area[:-1] == 0].tolist():
        raise InputError(
            f"{pred.source} lacks the listed segments {a_few(absent)}; write both files together"
        )
    # Void is the last row and column.
    void = rows == len(truth.ids)
    same = np.append(truth.classes, -1)[rows] == np.append(pred.classes, -2)[columns]
    crowd = np.append(truth.crowds, False)[rows]
    on_void = np.bincount(columns, pairs.pixels * void, len(pred_area))
    excused = on_void + np.bincount(columns, pairs.pixels * (same & crowd), len(pred_area))

    rows, columns, shared = (column[same & ~crowd] for column in (rows, columns, pairs.pixels))
    union = truth_area[rows] + pred_area[columns] - shared - on_void[columns]
    hit = 2 * shared > union
    iou = np.zeros(len(truth.ids))
    iou[rows[hit]] = shared[hit] / union[hit]
    false = (2 * excused <= pred_area)[:-1]
    false[columns[hit]] = False
    return iou, false


def _places(segments: Segments, ids: Array, pairs: Pairs) -> tuple[Array, Array]:
    """Where each id stands in the list of segments, and the area of each segment and of void."""
    place = {id: index for index, id in enumerate([*segments.ids.tolist(), 0])}
    if len(place) <= len(segments.ids):
        raise InputError(
            f"{segments.source} has a segment id that is listed twice, or is 0; give each its own"
        )
    if unlisted := sorted(set(ids.tolist()) - place.keys()):
        raise InputError(
            f"{segments.source} holds the segments {a_few(unlisted)}; list them in segments_info"
        )
    places = np.array([place[id] for id in ids.tolist()])
    return places, np.bincount(places, pairs.pixels, len(place))
