"""How often 95% intervals hold the true figure, and how often two equally good models are called different.

Run `python -m benchmarks.coverage`. It prints the tables of docs/intervals.md.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

import assay

AUCS = (0.7, 0.85, 0.95)
BINARY = ["accuracy", "recall", "f1", "mcc", "roc_auc", "average_precision"]
FIGURES = [*BINARY, "f1_macro"]
GROUP_CORRELATION = 0.3
MODEL_CORRELATION = 0.5


@dataclass(frozen=True)
class Design:
    rows: int
    positive_share: float = 0.5
    weighted: bool = False
    groups: int = 0
    classes: int = 3
    """Of the second data set, which gives macro F1. With three, one has `positive_share` of the rows."""
    even: bool = False
    """Every class has exactly as many rows, as in ImageNet's validation set."""

    def __str__(self) -> str:
        parts = [f"{self.rows:,} rows"]
        parts += [f"{self.positive_share:.0%} positive" if self.classes == 3 else f"{self.classes:,} classes"]
        parts += ["equal sizes"] * self.even
        return ", ".join(parts + ["weighted"] * self.weighted + [f"{self.groups} groups"] * bool(self.groups))

    @property
    def class_shares(self) -> np.ndarray:
        if self.classes > 3:
            return np.full(self.classes, 1 / self.classes)
        return np.array([self.positive_share, *[(1 - self.positive_share) / 2] * 2])


DESIGNS = [
    *(Design(rows, share) for share in (0.5, 0.05) for rows in (50, 200, 2000)),
    *(
        Design(rows, share, weighted=True)
        for share, rows in ((0.5, 50), (0.5, 200), (0.5, 2000), (0.05, 200), (0.05, 2000))
    ),
    *(Design(20 * groups, groups=groups) for groups in (5, 10, 20, 100)),
    Design(2000, 0.05, groups=100),
    *(Design(rows, classes=1000, even=even) for even in (False, True) for rows in (10_000, 50_000)),
]


def class_recalls(design: Design, auc: float) -> np.ndarray:
    """Normal quantiles of each class's recall. They vary round the binary model's."""
    return ndtri(auc) / np.sqrt(2) + np.linspace(-0.3, 0.3, design.classes)


def true_figures(design: Design, auc: float) -> dict[str, float]:
    gap, share = np.sqrt(2) * ndtri(auc), design.positive_share
    right = ndtr(gap / 2)
    tp, fp, fn, tn = share * right, (1 - share) * (1 - right), share * (1 - right), (1 - share) * right
    recall = (np.arange(100_000) + 0.5) / 100_000
    false_alarms = ndtr(ndtri(recall) - gap)
    shares = design.class_shares
    hits = shares * ndtr(class_recalls(design, auc))
    strays = ((shares - hits).sum() - (shares - hits)) / (design.classes - 1)
    return {
        "accuracy": right if design.classes == 3 else hits.sum(),
        "recall": right,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "roc_auc": auc,
        "average_precision": np.mean(share * recall / (share * recall + (1 - share) * false_alarms)),
        "f1_macro": np.mean(2 * hits / (shares + hits + strays)),
    }


def reports(design: Design, auc: float, models: int, random: np.random.Generator) -> list[list[assay.Report]]:
    """For each data set, the reports of equally good models whose errors are correlated."""
    rows = design.rows
    group = np.arange(rows) % max(design.groups, 1)
    options = {
        "weight": random.lognormal(0, 0.7, rows) if design.weighted else None,
        "group": group if design.groups else None,
        # A comparison is tested either way.
        "interval": "auto" if models == 1 else "none",
        "seed": int(random.integers(1 << 30)),
    }

    def noise(truth: np.ndarray) -> np.ndarray:
        """Standard normal for each model and row. A group is easy or hard for each model and class."""
        draws = random.standard_normal((1 + models, rows))
        if design.groups:
            effects = random.standard_normal((1 + models, design.groups, 3))[:, group, truth]
            draws = np.sqrt(GROUP_CORRELATION) * effects + np.sqrt(1 - GROUP_CORRELATION) * draws
        return np.sqrt(MODEL_CORRELATION) * draws[0] + np.sqrt(1 - MODEL_CORRELATION) * draws[1:]

    truth = random.choice(design.classes, rows, p=design.class_shares)
    if design.even:
        truth = np.arange(rows) % design.classes
    wrong = noise(truth) > class_recalls(design, auc)[truth]
    preds = (truth + wrong * random.integers(1, design.classes, wrong.shape)) % design.classes
    wanted = ["f1_macro"] + ["accuracy"] * (design.classes > 3)
    labels = list(range(design.classes))
    found = [[assay.classify(truth, pred=pred, labels=labels, metrics=wanted, **options) for pred in preds]]
    if design.classes == 3:
        truth = (random.random(rows) < design.positive_share).astype(int)
        scores = expit(noise(truth) + np.sqrt(2) * ndtri(auc) * (truth - 0.5))
        found.append([assay.classify(truth, score=score, metrics=BINARY, **options) for score in scores])
    return found


def simulate(design: Design, repeats: int, compare: bool) -> dict[str, float]:
    """Each figure's share of covering intervals, or of false verdicts, among the draws that have one."""
    random = np.random.default_rng([design.rows, design.groups, design.classes, design.weighted, compare])
    outcomes: dict[str, list[bool]] = {}
    for auc in AUCS:
        truths = true_figures(design, auc)
        for _ in range(repeats):
            for report, *rival in reports(design, auc, 1 + compare, random):
                for name, one in (
                    assay.compare(report, *rival).comparison if rival else report.metrics
                ).items():
                    if one.low is not None and rival:
                        # The verdict that this figure would get as the primary one.
                        p = one.p_adjusted if name == report.primary else one.p
                        outcomes.setdefault(name, []).append(p < 0.05 and not one.low <= 0 <= one.high)
                    elif one.low is not None:
                        outcomes.setdefault(name, []).append(one.low <= truths[name] <= one.high)
    return {name: float(np.mean(each)) for name, each in outcomes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=400, help="data sets for each design and model quality"
    )
    parser.add_argument("--only", choices=["coverage", "verdicts"])
    parser.add_argument("-k", default="", help="only the designs whose name holds this text")
    options = parser.parse_args()
    for kind in [options.only] if options.only else ["coverage", "verdicts"]:
        print(f"\n| {kind.title()}, % | {' | '.join(FIGURES)} |\n|---|{'--:|' * len(FIGURES)}")
        for design in DESIGNS:
            if options.k in str(design):
                shares = simulate(design, options.repeats, kind == "verdicts")
                cells = [f"{100 * shares[name]:.1f}" if name in shares else "" for name in FIGURES]
                print(f"| {design} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
