"""Writes a small data set of made-up predictions, in the layout that Spark gives a partitioned table."""

from pathlib import Path

import numpy as np
import polars as pl

random = np.random.default_rng(0)
for region, skill in {"north": 2.0, "south": 1.2}.items():
    folder = Path(__file__).parent / "predictions" / f"region={region}"
    folder.mkdir(parents=True, exist_ok=True)
    for part in range(2):
        label = (random.random(300) < 0.3).astype(int)
        score = 1 / (1 + np.exp(-random.normal(skill * label - 1.5)))
        pl.DataFrame({"label": label, "score": score}).write_csv(
            folder / f"part-{part}.csv", float_precision=4
        )
