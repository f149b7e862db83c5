"""Synthetic detection sets as arrays: any number of images in a moment, where files would take minutes."""

import io
import json
from dataclasses import dataclass

import numpy as np

from assay.metrics.boxes import convert
from assay.tasks.detection.records import Classes, Dataset, Detections, Images, Truths

WIDTH, HEIGHT = 640, 480


@dataclass(frozen=True)
class Shape:
    """The defaults are those of COCO val2017 under a fair detector."""

    classes: int = 80
    skew: float = 1.1
    objects: float = 7.3
    """An image's objects, on average."""
    crowded: bool = False
    """Every image has exactly `objects`."""
    extras: int = 93
    """An image's detections besides one for each object."""
    jitter: float = 0.06
    side: float = 60.0


def _boxes(rng, count, side):
    sides = np.exp(rng.normal(np.log(side), 0.9, (count, 1)) + rng.normal(0, 0.35, (count, 2)))
    sides = np.clip(sides, 3, [WIDTH, HEIGHT])
    return np.hstack([rng.random((count, 2)) * ([WIDTH, HEIGHT] - sides), sides]).round(2)


def scenes(images, shape=Shape(), seed=0, rival=False):
    """A truth and its detections. An image holds up to three classes, and is easy or hard as a whole.

    The `rival` is another model, just as good, on the same truth.
    """
    rng = np.random.default_rng(seed)
    share = np.arange(1, shape.classes + 1) ** -shape.skew
    share /= share.sum()
    counts = np.full(images, int(shape.objects))
    if not shape.crowded:
        counts = rng.geometric(1 / (shape.objects + 1), images) - 1
    image = np.repeat(np.arange(images, dtype=np.int32), counts)
    label = rng.choice(shape.classes, (images, 3), p=share)[image, rng.integers(3, size=len(image))]
    box = _boxes(rng, len(image), shape.side)
    truths = Truths(
        image=image,
        label=label.astype(np.int32),
        box=box,
        area=(0.6 * box[:, 2] * box[:, 3]).round(2),
        crowd=rng.random(len(image)) < 0.012,
    )

    rng = np.random.default_rng([seed, 1]) if rival else rng
    extra = np.repeat(np.arange(images, dtype=np.int32), shape.extras)
    near = extra[(rng.random(len(extra)) < 0.45) & (counts[extra] > 0)]
    stray = np.repeat(np.arange(images, dtype=np.int32), shape.extras - np.bincount(near, minlength=images))
    source = np.append(np.arange(len(image)), (counts.cumsum() - counts)[near] + rng.integers(counts[near]))
    first = np.arange(len(source)) < len(image)
    spread = np.where(first, shape.jitter, 0.22) * np.exp(rng.normal(0, 0.3, images))[image[source]]
    moved = box[source] + rng.normal(size=(len(source), 4)) * spread[:, None] * box[source][:, [2, 3, 2, 3]]
    moved[:, 2:] = np.maximum(moved[:, 2:], 1)
    confused = rng.random(len(source)) < np.where(first, 0.08, 0.4)
    named = np.where(confused, rng.choice(shape.classes, len(source), p=share), label[source])
    score = rng.beta(np.where(first, 3, 1), np.where(first, 2, 7))

    owner = np.append(image[source], stray)
    order = np.argsort(owner, kind="stable")
    found_box = np.vstack([moved, _boxes(rng, len(stray), shape.side)])[order].astype("f4").astype("f8")
    found = Detections(
        image=owner[order],
        label=np.append(named, rng.integers(shape.classes, size=len(stray)))[order].astype(np.int32),
        box=found_box,
        area=found_box[:, 2] * found_box[:, 3],
        score=np.append(score, rng.beta(1, 12, len(stray)))[order].astype("f4").astype("f8"),
    )
    ids = np.arange(1, shape.classes + 1)
    pictures = Images(np.arange(1, images + 1), np.tile([float(WIDTH), HEIGHT], (images, 1)))
    return Dataset(pictures, Classes(ids, [f"class {own}" for own in ids]), truths), found


def _records(**columns):
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def _poses(rng, box, skeleton, noise):
    points = box[:, None, :2] + (skeleton + rng.normal(0, noise, (len(box), 17, 2))) * box[:, None, 2:]
    return np.dstack([points.round(2), np.full((len(box), 17), 2)])


def write_coco(out, dataset, found, keypoints=False):
    """truth.json and found.json."""
    truths, rng = dataset.truths, np.random.default_rng(0)
    wanted = {"id": np.arange(len(truths)) + 1, "image_id": truths.image + 1, "category_id": truths.label + 1}
    wanted |= {"bbox": truths.box, "area": truths.area, "iscrowd": truths.crowd.astype(int)}
    given = {"image_id": found.image + 1, "category_id": found.label + 1, "score": found.score}
    if keypoints:
        skeleton = rng.random((17, 2))
        poses = _poses(rng, truths.box, skeleton, 0.02).round().astype(int)
        poses[rng.random(poses.shape[:2]) < 0.3] = 0
        wanted |= {"keypoints": poses.reshape(-1, 51), "num_keypoints": (poses[..., 2] > 0).sum(1)}
        given["keypoints"] = _poses(rng, found.box, skeleton, 0.02).reshape(-1, 51)
    else:
        given["bbox"] = found.box
    truth = {
        "info": {},
        "images": [{"id": own, "width": WIDTH, "height": HEIGHT} for own in dataset.images.ids.tolist()],
        "annotations": _records(**wanted),
        "categories": _records(id=dataset.classes.ids, name=np.array(dataset.classes.names)),
    }
    (out / "truth.json").write_text(json.dumps(truth))
    (out / "found.json").write_text(json.dumps(_records(**given)))


def write_folders(out, dataset, found):
    """The truth as voc/ and as yolo/ with images/, and the detections as YOLO text in found/."""
    from PIL import Image

    for name in ("voc", "yolo", "images", "found"):
        (out / name).mkdir()
    names, truths, picture = dataset.classes.names, dataset.truths, io.BytesIO()
    Image.new("L", (WIDTH, HEIGHT)).save(picture, "JPEG")
    (out / "yolo" / "data.yaml").write_text(f"nc: {len(names)}\nnames: [{', '.join(names)}]\n")

    def lines(label, box, *score):
        corners = (convert(box, "xywh", "xyxy") / ([WIDTH, HEIGHT] * 2)).clip(0, 1)
        fractions = convert(corners, "xyxy", "cxcywh")
        rows = np.column_stack([label, fractions, *score]).tolist()
        return "".join(" ".join(f"{number:.6g}" for number in row) + "\n" for row in rows)

    for image in range(len(dataset.images)):
        stem = f"{image:06}"
        own, given = (slice(*np.searchsorted(side.image, [image, image + 1])) for side in (truths, found))
        objects = "".join(
            f"<object><name>{names[label]}</name><difficult>0</difficult><bndbox><xmin>{left}</xmin>"
            f"<ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n"
            for label, (left, top, right, bottom) in zip(
                truths.label[own], convert(truths.box[own], "xywh", "xyxy").round().astype(int), strict=True
            )
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>"
        (out / "voc" / f"{stem}.xml").write_text(
            f"<annotation><filename>{stem}.jpg</filename>{size}\n{objects}</annotation>"
        )
        (out / "yolo" / f"{stem}.txt").write_text(lines(truths.label[own], truths.box[own]))
        (out / "found" / f"{stem}.txt").write_text(
            lines(found.label[given], found.box[given], found.score[given])
        )
        (out / "images" / f"{stem}.jpg").write_bytes(picture.getvalue())
