"""The exact AUC of more rows than a worker can hold.

    python benchmarks/scale.py FOLDER                  two Dask workers of 1.5 GB each
    python benchmarks/scale.py FOLDER --workers 0      this process alone, through a temporary folder
    python benchmarks/scale.py FOLDER --check          and then the same AUC in whole numbers, without assay

The first run fills FOLDER with Parquet files: 2.3 GB for 300M rows. The check holds them in 5 GB.
"""

import argparse
import resource
import sys
import time
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl

import assay

ROWS_A_FILE = 10_000_000


def fill(folder, rows):
    folder.mkdir(parents=True)
    for number, start in enumerate(range(0, rows, ROWS_A_FILE)):
        random, size = np.random.default_rng(number), min(ROWS_A_FILE, rows - start)
        label = (random.random(size) < 0.1).astype(np.int8)
        score = 1 / (1 + np.exp(-random.normal(1.5 * label - 2)))
        pl.DataFrame({"label": label, "score": score}).write_parquet(folder / f"part-{number:04}.parquet")


def auc_by_counting_pairs(folder):
    halves = [], []
    for path in sorted(folder.glob("*.parquet")):
        label, score = (column.to_numpy() for column in pl.read_parquet(path))
        for kind, half in enumerate(halves):
            half.append(score[label == kind])
    negatives, positives = map(np.concatenate, halves)
    negatives.sort()
    positives.sort()
    twice_the_wins = sum(int(negatives.searchsorted(positives, side).sum()) for side in ("left", "right"))
    return float(Fraction(twice_the_wins, 2 * len(positives) * len(negatives)))


def cost():
    """This process's CPU seconds and peak resident bytes."""
    used = resource.getrusage(resource.RUSAGE_SELF)
    return used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def start_cluster(stack, workers, memory):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=memory,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    return stack.enter_context(Client(stack.enter_context(cluster)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=300_000_000, help="for a folder that is not there yet")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="1.5GB", help="of each worker")
    parser.add_argument("--metrics", help="by default, the whole report")
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    if not args.folder.exists():
        fill(args.folder, args.rows)
    with ExitStack() as stack:
        client = start_cluster(stack, args.workers, args.memory) if args.workers else None

        def costs():
            return {"this process": cost(), **(client.run(cost) if client else {})}

        before, start = costs(), time.perf_counter()
        report = assay.classify(
            "label", score="score", table=args.folder, client=client, metrics=args.metrics
        )
        seconds, after = time.perf_counter() - start, costs()
        print(report, f"\n\n{report.units:,} rows in {seconds:.1f} s: AUC {report['roc_auc'].value!r}")
        if after.keys() != before.keys():
            sys.exit("A worker was restarted, so it may have run out of memory.")
        for name, (cpu, peak) in after.items():
            print(f"{name}: {cpu - before[name][0]:.1f} s of CPU, at most {peak / 1e9:.2f} GB resident")
    if args.check:
        counted = auc_by_counting_pairs(args.folder)
        print(f"By counting pairs: {counted!r}")
        if abs(counted - report["roc_auc"].value) > 1e-13:
            sys.exit("The two AUCs differ.")


if __name__ == "__main__":
    main()
