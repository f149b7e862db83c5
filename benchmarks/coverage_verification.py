"""How often verification's 95% intervals hold the population's figure.

    python -m benchmarks.coverage_verification

Scores are normal with unit variance in either class, so every figure of the population is known. Where trials
share identities, part of that variance belongs to the identities.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

import assay

FIGURES = ("eer", "tar_at_far_1e-2", "tar_at_far_1e-3", "min_dcf", "act_dcf", "cllr", "far", "frr", "hter")
EERS = (0.02, 0.05, 0.15)
PRIOR = 0.05


@dataclass(frozen=True)
class Design:
    genuine: int
    impostors: int
    identities: int = 0
    shared: float = 0.0
    """The share of a score's variance that its identities account for."""
    grouped: bool = True

    def __str__(self):
        trials = f"{self.genuine:,} + {self.impostors:,} trials"
        if not self.identities:
            return f"{trials}, independent"
        treated = "" if self.grouped else ", wrongly taken as independent"
        return f"{trials}, {self.identities} identities, {self.shared:.0%} of variance{treated}"

    def draw(self, rng, gap):
        truth = np.arange(self.genuine + self.impostors) < self.genuine
        noise, group = rng.normal(size=len(truth)), None
        if self.identities:
            first = rng.integers(0, self.identities, len(truth))
            second = np.where(
                truth, first, (first + rng.integers(1, self.identities, len(truth))) % self.identities
            )
            steadiness, likeness = rng.normal(size=(2, self.identities))
            own = np.where(truth, steadiness[first], (likeness[first] + likeness[second]) / np.sqrt(2))
            noise = np.sqrt(1 - self.shared) * noise + np.sqrt(self.shared) * own
            group = (first, second) if self.grouped else None
        # Scaled by the gap, the scores are log-likelihood ratios.
        return truth, gap * (noise + gap * (truth - 0.5)), group


DESIGNS = [
    Design(30, 300),
    Design(200, 2000),
    Design(5000, 50_000),
    Design(1000, 6000, 40, 0.1),
    Design(1000, 6000, 40, 0.3),
    Design(1000, 6000, 40, 0.3, grouped=False),
    Design(300, 1500, 15, 0.3),
]


def population(eer):
    gap = 2 * norm.isf(eer)
    odds = (1 - PRIOR) / PRIOR
    bayes = np.log(odds) / gap
    cost = norm.cdf(bayes - gap / 2) + odds * norm.sf(bayes + gap / 2)
    cllr = norm.expect(lambda noise: np.logaddexp(0, -gap * (noise + gap / 2))) / np.log(2)
    return gap, (eer, *norm.sf(norm.isf([1e-2, 1e-3]) - gap), cost, cost, cllr, eer, eer, eer)


def coverage(design, repeats):
    rng, held = np.random.default_rng(0), []
    for gap, truths in map(population, EERS):
        for seed in range(repeats):
            truth, score, group = design.draw(rng, gap)
            report = assay.verify(
                truth, score, group=group, threshold=0, prior=PRIOR, metrics=FIGURES, seed=seed
            )
            figures = zip(map(report.__getitem__, FIGURES), truths, strict=True)
            held.append([np.nan if one.low is None else one.low <= true <= one.high for one, true in figures])
    return np.mean(held, axis=0)


def cell(share):
    return "" if np.isnan(share) else f"{100 * share:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=300, help="data sets for each design and EER")
    repeats = parser.parse_args().repeats
    print(f"| Design | {' | '.join(f'`{name}`' for name in FIGURES)} |\n|---|{'--:|' * len(FIGURES)}")
    for design in DESIGNS:
        print(f"| {design} | {' | '.join(map(cell, coverage(design, repeats)))} |", flush=True)
