"""Writes two small tables of made-up predictions. Three of the animals' labels are wrong on purpose."""

from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent
random = np.random.default_rng(0)

region = random.choice(["north", "south", "coast"], 300)
price = random.normal(300, 60, 300)
noise = np.where(region == "coast", 30, 15)
houses = {
    "region": region,
    "price": price,
    "new": random.normal(price, noise),
    "old": random.normal(price, noise * 1.4),
}
pl.DataFrame(houses).write_csv(HERE / "prices.csv", float_precision=1)

animals = np.array(["cat", "dog", "fox"])
seen = random.integers(0, 3, 200)
logits = random.normal(0, 1, (200, 3)) + 4.5 * np.eye(3)[seen]
label = seen.copy()
label[[17, 88, 140]] = (seen[[17, 88, 140]] + 1) % 3
photos = {"photo": [f"{number:03}.jpg" for number in range(200)], "label": animals[label]}
photos |= {f"logit_{animal}": logits[:, column] for column, animal in enumerate(animals)}
pl.DataFrame(photos).write_csv(HERE / "animals.csv", float_precision=3)
