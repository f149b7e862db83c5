"""Why AP is low: the six kinds of error of Bolya et al., "TIDE" (2020), and what each costs."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from assay.core.arrays import Flags, Floats, Integers
from assay.tasks.detection.curves import best_cut, trace
from assay.tasks.detection.matching import Outcomes, ignored_truths, match, over_image_cap
from assay.tasks.detection.overlaps import Pairs, overlapping
from assay.tasks.detection.protocol import Protocol
from assay.tasks.detection.ranking import rank
from assay.tasks.detection.records import UNLISTED, Dataset, Detections


class Kind(IntEnum):
    """What a detection is. The first five are errors; the sixth kind of error is a missed truth."""

    WRONG_CLASS = 0
    BADLY_PLACED = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    HIT = 5
    IGNORED = 6


@dataclass(frozen=True)
class Mistakes:
    """What became of each ranked detection, by position, at one IoU threshold."""

    protocol: Protocol
    dataset: Dataset
    outcomes: Outcomes
    label: Integers
    kind: Integers
    scored: Flags
    """It counts in AP. One that lies on a crowd does not, but it has a kind of error all the same."""
    target: Integers
    """The truth that it hit, or that a wrong class or a bad place kept it from, else -1."""
    counted: Flags
    """By truth: it must be found."""

    @cached_property
    def hit(self) -> Flags:
        hit: Flags = self.kind == Kind.HIT
        return hit

    @cached_property
    def unfound(self) -> Flags:
        return self.counted & ~self.targets_of(self.hit)

    def targets_of(self, chosen: Flags) -> Flags:
        """By truth: one of the chosen detections aims at it."""
        aimed = np.zeros(len(self.counted) + 1, bool)
        aimed[self.target[chosen]] = True
        return aimed[:-1]

    def best_claims(self, chosen: Flags, free: Flags) -> Flags:
        """Of the chosen detections, the highest-scoring one that aims at each `free` truth."""
        claims = np.flatnonzero(chosen & np.append(free, False)[self.target])
        claims = claims[np.argsort(-self.outcomes.ranking.score[claims], kind="stable")]
        best = np.zeros(len(chosen), bool)
        best[claims[np.unique(self.target[claims], return_index=True)[1]]] = True
        return best

    @cached_property
    def costs(self) -> dict[str, tuple[int, float]]:
        """Each kind's count, and the AP gained by repairing it alone. The last two span several kinds."""
        near = (self.kind == Kind.WRONG_CLASS) | (self.kind == Kind.BADLY_PLACED)
        repairable, missed = self.best_claims(near, self.unfound), self.unfound & ~self.targets_of(near)
        true_label = np.append(self.dataset.truths.label, np.int32(0))[self.target]
        alarms, repaired = self.scored & ~self.hit, {}
        for kind in list(Kind)[:5]:
            own = self.kind == kind
            fixed = own & repairable
            label = np.where(fixed, true_label, self.label)
            repaired[kind.name.lower()] = own, self._ap(self.scored & ~own | fixed, label, self.hit | fixed)
        repaired["missed"] = missed, self._ap(self.scored, self.label, self.hit, missed)
        repaired["all_false_alarms"] = alarms, self._ap(self.hit, self.label, self.hit)
        repaired["all_unfound"] = self.unfound, self._ap(self.scored, self.label, self.hit, self.unfound)
        before = self._ap(self.scored, self.label, self.hit)
        return {name: (int(own.sum()), max(ap - before, 0.0)) for name, (own, ap) in repaired.items()}

    def best_threshold(self) -> float:
        """The one score, for all classes together, at which F1 is highest. Without a hit, the least score."""
        pooled = self._ranked(self.scored, 0 * self.label, self.hit, self.counted)
        score = best_cut(replace(pooled, truth_label=0 * pooled.truth_label), 0)[0, :1]
        return float(np.fmax(score.sum(), self.outcomes.ranking.score.min(initial=1)))

    def _ap(self, kept: Flags, label: Integers, hit: Flags, forgiven: Flags | None = None) -> float:
        wanted = self.counted if forgiven is None else self.counted & ~forgiven
        ap = trace(self._ranked(kept, label, hit, wanted), self.protocol).ap
        return float(np.nanmean(ap)) if wanted.any() else np.nan

    def _ranked(self, kept: Flags, label: Integers, hit: Flags, wanted: Flags) -> Outcomes:
        old, truths = self.outcomes.ranking, self.dataset.truths
        new = rank(np.flatnonzero(kept).astype(np.int32), label, self.outcomes.classes, old.image, old.score)
        slot, bit = hit[new.row].astype(np.int32), np.array([0, 1], np.uint64)
        alarm, shape = np.ones(len(new), bool), (self.outcomes.images, 1)
        return Outcomes(new, *shape, alarm, slot, bit, bit, truths.image[wanted], truths.label[wanted])


def find_mistakes(dataset: Dataset, found: Detections, protocol: Protocol) -> Mistakes:
    """At the IoU threshold nearest 0.5. The largest cap holds for each image, all classes together."""
    threshold = protocol.thresholds[protocol.focus]
    protocol = replace(protocol, thresholds=(threshold,), bands=protocol.bands[:1])
    over = over_image_cap(dataset, found, protocol)
    matches = match(dataset, replace(found, label=np.where(over, np.int32(UNLISTED), found.label)), protocol)
    outcomes, counted = matches.bands[0], ~ignored_truths(dataset.truths, protocol)[0]
    row, target = outcomes.ranking.row, matches.partner[outcomes.slot]
    hit, matched = target >= 0, outcomes.matched[outcomes.slot] != 0
    scored = hit | outcomes.alarm & ~matched
    wrong = ~hit & (outcomes.alarm if protocol.name == "coco" else scored)

    background = threshold / 5
    pairs = overlapping(dataset, found, np.sort(row[wrong]), protocol, background, any_class=True)
    pairs = pairs.keep(counted[pairs.truth])
    alike = found.label[pairs.found] == dataset.truths.label[pairs.truth]
    own, own_truth = (column[row] for column in _closest(pairs.keep(alike), len(found)))
    other, other_truth = (column[row] for column in _closest(pairs.keep(~alike), len(found)))
    first_that_fits = {
        Kind.HIT: hit,
        Kind.IGNORED: ~wrong,
        Kind.BADLY_PLACED: (own >= background) & (own <= threshold),
        Kind.WRONG_CLASS: other >= threshold,
        Kind.DUPLICATE: own >= threshold,
        Kind.BACKGROUND: np.maximum(own, other) <= background,
    }
    kind = np.select(list(first_that_fits.values()), list(first_that_fits), Kind.BOTH)
    target = np.select(
        [kind == Kind.BADLY_PLACED, kind == Kind.WRONG_CLASS], [own_truth, other_truth], target
    )
    return Mistakes(protocol, dataset, outcomes, found.label[row], kind, scored, target, counted)


def _closest(pairs: Pairs, detections: int) -> tuple[Floats, Integers]:
    """Each detection's greatest overlap, and the first truth that has it."""
    overlap, truth = np.zeros(detections), np.full(detections, np.iinfo(np.int32).max, np.int32)
    np.maximum.at(overlap, pairs.found, pairs.overlap)
    best = pairs.keep(pairs.overlap == overlap[pairs.found])
    np.minimum.at(truth, best.found, best.truth)
    return overlap, truth
