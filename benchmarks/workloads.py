"""Synthetic inputs shaped like real evaluation jobs. Each function returns the folder that holds its files.

coco(size=5000, masks=False)   truth.json, boxes.json[, masks.json]
labelmaps(size=100)            truth/ and pred/, 2048x1024, 19 classes
tamper(size=100)               truth/ and pred/, 1536x1024 masks and heat maps
scores(size=1_000_000)         scores.csv: label, model_a, model_b, region
"""

import functools
import inspect
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np

CACHE = Path(__file__).resolve().parents[1] / "build" / "workloads"


def workload(write):
    """Turns `write(rng, out, ...)` into a function that fills a folder under build/ once and returns it."""

    @functools.wraps(write)
    def folder(*args, seed=0, **options):
        call = inspect.signature(write).bind(None, None, *args, **options)
        call.apply_defaults()
        settings = [*list(call.arguments.values())[2:], seed]
        out = CACHE / "-".join([write.__name__, *map(str, settings)])
        if not out.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            # Renamed when whole, so that an interrupted run leaves nothing that looks finished.
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                partial = Path(scratch, "files")
                partial.mkdir()
                write(np.random.default_rng(seed), partial, *args, **options)
                partial.rename(out)
        return out

    return folder


def blob(rng, box, vertices):
    """A star-shaped polygon that fills `box`, as an (n, 2) array."""
    x, y, w, h = box
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    radius = rng.uniform(0.8, 1.0, vertices) / 2
    return np.c_[x + w * (0.5 + radius * np.cos(angle)), y + h * (0.5 + radius * np.sin(angle))]


def random_box(rng, width, height):
    side = np.exp(rng.normal(4.0, 1.0))
    w, h = np.clip(side * np.exp(rng.normal(0, 0.35, 2)), 3, [width - 1, height - 1])
    return np.array([rng.uniform(0, width - w), rng.uniform(0, height - h), w, h])


@workload
def coco(rng, out, size=5000, masks=False):
    """COCO val2017's shape: 80 skewed classes, about 7 objects and 100 detections an image."""
    if masks:
        from pycocotools import mask as rle
    share = 1 / np.arange(1, 81) ** 1.1
    share /= share.sum()
    images, objects, boxes, outlines = [], [], [], []
    for image in np.sort(rng.choice(120 * size, size, replace=False)).tolist():
        width, height = (640, 480) if rng.random() < 0.7 else (427, 640)
        images.append({"id": image, "file_name": f"{image:012}.jpg", "width": width, "height": height})
        scene = rng.choice(80, 3, p=share) + 1
        truth = [
            (random_box(rng, width, height), int(rng.choice(scene))) for _ in range(rng.geometric(0.12) - 1)
        ]
        for box, category in truth:
            polygon = blob(rng, box, int(rng.integers(8, 45)))
            objects.append(
                {
                    "segmentation": [polygon.round(2).ravel().tolist()],
                    "area": cv2.contourArea(polygon.astype("f4")),
                    "iscrowd": int(rng.random() < 0.012),
                    "image_id": image,
                    "bbox": box.round(2).tolist(),
                    "category_id": category,
                    "id": len(objects) + 1,
                }
            )
        for rank in range(100):
            if truth and (rank < len(truth) or rng.random() < 0.45):
                first = rank < len(truth)
                box, category = truth[rank if first else rng.integers(len(truth))]
                box = box + rng.normal(0, 0.06 if first else 0.22, 4) * box[[2, 3, 2, 3]]
                box[2:] = np.maximum(box[2:], 1)
                score = rng.beta(3, 2) if first else rng.beta(1, 7)
                if rng.random() < (0.08 if first else 0.4):
                    category = int(rng.choice(80, p=share)) + 1
            else:
                box, category, score = (
                    random_box(rng, width, height),
                    int(rng.integers(1, 81)),
                    rng.beta(1, 12),
                )
            found = {"image_id": image, "category_id": category, "score": float(np.float32(score))}
            boxes.append({**found, "bbox": box.astype("f4").tolist()})
            if masks:
                code = rle.frPyObjects([blob(rng, box, 16).ravel().tolist()], height, width)[0]
                outlines.append(
                    {**found, "segmentation": {"size": code["size"], "counts": code["counts"].decode()}}
                )
    categories = [{"id": k, "name": f"class {k}", "supercategory": "thing"} for k in range(1, 81)]
    (out / "truth.json").write_text(
        json.dumps({"info": {}, "images": images, "annotations": objects, "categories": categories})
    )
    (out / "boxes.json").write_text(json.dumps(boxes))
    if masks:
        (out / "masks.json").write_text(json.dumps(outlines))


def mask_folders(out):
    for name in ("truth", "pred"):
        (out / name).mkdir(exist_ok=True)
    return out / "truth", out / "pred"


@workload
def labelmaps(rng, out, size=100):
    """Cityscapes' shape: 19 classes in large regions, 255 to ignore."""
    truths, preds = mask_folders(out)
    for index in range(size):
        truth, pred = np.zeros((2, 1024, 2048), "u1")
        for side in np.sort(np.exp(rng.normal(5.2, 1.0, 70)))[::-1]:
            box = [rng.uniform(-100, 2048), rng.uniform(-100, 1024), side * rng.uniform(0.3, 2), side]
            polygon, label = blob(rng, box, 30), int(rng.integers(19))
            cv2.fillPoly(truth, [polygon.astype("i4")], 255 if rng.random() < 0.08 else label)
            polygon += rng.normal(0, 3, polygon.shape)
            cv2.fillPoly(pred, [polygon.astype("i4")], label if rng.random() < 0.9 else int(rng.integers(19)))
        cv2.imwrite(str(truths / f"{index:05}.png"), truth, [cv2.IMWRITE_PNG_COMPRESSION, 6])
        cv2.imwrite(str(preds / f"{index:05}.png"), pred, [cv2.IMWRITE_PNG_COMPRESSION, 6])


@workload
def tamper(rng, out, size=100):
    """White marks tampering in both folders; every fifth image is authentic."""
    truths, preds = mask_folders(out)
    for index in range(size):
        truth = np.zeros((1024, 1536), "u1")
        for _ in range(0 if index % 5 == 4 else rng.integers(1, 4)):
            cv2.fillPoly(truth, [blob(rng, random_box(rng, 384, 256) * 4, 30).astype("i4")], 255)
        coarse = cv2.resize(
            np.roll(truth, rng.integers(-12, 12, 2), (0, 1)), (96, 64), interpolation=cv2.INTER_AREA
        )
        logit = coarse / 255 * rng.uniform(1, 7) - 3 + rng.normal(0, 1, coarse.shape)
        heat = 255 / (1 + np.exp(-cv2.resize(logit, (1536, 1024), interpolation=cv2.INTER_CUBIC)))
        cv2.imwrite(str(truths / f"{index:05}.png"), truth, [cv2.IMWRITE_PNG_COMPRESSION, 6])
        cv2.imwrite(str(preds / f"{index:05}.png"), heat.astype("u1"), [cv2.IMWRITE_PNG_COMPRESSION, 6])


@workload
def scores(rng, out, size=1_000_000):
    """Two correlated binary models on the same rows, 10% positive."""
    import polars as pl

    label = (rng.random(size) < 0.1).astype("i1")
    common = rng.normal(size=size)
    models = {
        name: (1 / (1 + np.exp(2.5 - gain * label - common - rng.normal(0, 0.5, size)))).astype("f4")
        for name, gain in (("model_a", 2.0), ("model_b", 2.05))
    }
    region = rng.choice(["north", "south", "east", "west"], size, p=[0.5, 0.3, 0.15, 0.05])
    pl.DataFrame({"label": label, **models, "region": region}).write_csv(out / "scores.csv")
