"""Plots beside scikit-learn's. `python -m benchmarks.bench_views` prints what the HTML report adds."""

import io
import subprocess
import sys
import time

import numpy as np

import assay
from benchmarks import workloads
from benchmarks.harness import Case, close


def rows(size):
    rng = np.random.default_rng(0)
    truth = rng.random(size) < 0.1
    return truth, (1 / (1 + np.exp(2.5 - 2 * truth - rng.normal(size=size)))).astype(np.float32)


def two_charts(draw):
    from matplotlib.figure import Figure

    figure = Figure((8, 4))
    value = draw(*figure.subplots(1, 2))
    figure.savefig(io.BytesIO(), format="svg")
    return value


def our_curves(truth, score):
    def draw(left, right):
        report = assay.classify(truth, score=score, metrics=["roc_auc", "average_precision"])
        report.plot("roc", left)
        report.plot("pr", right)
        return report["roc_auc"].value, report["average_precision"].value

    return two_charts(draw)


def sklearn_curves(truth, score):
    from sklearn.metrics import PrecisionRecallDisplay, RocCurveDisplay

    return two_charts(
        lambda left, right: (
            RocCurveDisplay.from_predictions(truth, score, ax=left).roc_auc,
            PrecisionRecallDisplay.from_predictions(truth, score, ax=right).average_precision,
        )
    )


CASES = [
    Case(
        f"ROC and PR plots as SVG, {name} rows",
        lambda size=size: rows(size),
        our_curves,
        {"scikit-learn, without bands": sklearn_curves},
        close(1e-6),
        target,
    )
    for name, size, target in (("10,000", 10_000, None), ("2M", 2_000_000, 2))
]


def classes():
    rng = np.random.default_rng(0)
    truth, logits = rng.integers(1000, size=50_000), rng.standard_normal((50_000, 1000), np.float32)
    logits[np.arange(len(truth)), truth] += 4
    return truth, logits


def label_maps():
    truth = (
        np.random.default_rng(0).integers(150, size=(5000, 4, 4), dtype=np.uint8).repeat(24, 1).repeat(24, 2)
    )
    return list(truth), list(np.roll(truth, 3, axis=1))


def heat_maps():
    rng = np.random.default_rng(0)
    truth = (rng.random((5000, 4, 4)) < 0.4).repeat(16, 1).repeat(16, 2)
    truth[:, 0, 0] = True
    return list(truth), list(truth * np.uint8(90) + rng.integers(166, size=truth.shape, dtype=np.uint8))


def job(task, inputs, keyword):
    truth, output = inputs
    return task(truth, **{keyword: output})


JOBS = {
    "10M rows": lambda: job(assay.classify, rows(10_000_000), "score"),
    "10M trials": lambda: job(assay.verify, rows(10_000_000), "score"),
    "1,000 classes": lambda: job(assay.classify, classes(), "logits"),
    "5,000 images of boxes": lambda: assay.detect(
        workloads.coco() / "truth.json", workloads.coco() / "boxes.json"
    ),
    "5,000 label maps": lambda: assay.segment(*label_maps()),
    "5,000 heat maps": lambda: assay.tamper(*heat_maps()),
}


def print_cost(name):
    report = JOBS[name]()
    start = time.perf_counter()
    page = report.to_html().encode()
    seconds, megabytes = time.perf_counter() - start, len(page) / 1e6
    outcome = "met" if seconds < 3 and megabytes < 3 else "MISSED"
    print(f"| {name} | {seconds:.2f} s | {megabytes:.2f} MB | {outcome} |")


if __name__ == "__main__":
    print("| HTML report of | Adds | Size | Under 3 s and 3 MB |\n|---|--:|--:|---|", flush=True)
    # A fresh process each, so that every report pays for importing Matplotlib and Jinja2.
    for name in sys.argv[1:] or JOBS:
        script = f"from benchmarks.bench_views import print_cost; print_cost({name!r})"
        subprocess.run([sys.executable, "-c", script], check=True)
