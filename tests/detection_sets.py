"""Small detection sets full of ties, crowds and empty images, and pycocotools' answers on them."""

import contextlib
import copy
import io

import numpy as np
from support import need

FIGURES = [
    "ap",
    "ap50",
    "ap75",
    "ap_small",
    "ap_medium",
    "ap_large",
    "ar1",
    "ar10",
    "ar100",
    "ar_small",
    "ar_medium",
    "ar_large",
]
POSE_FIGURES = ["ap", "ap50", "ap75", "ap_medium", "ap_large", "ar", "ar50", "ar75", "ar_medium", "ar_large"]


def random_set(seed, iou_type="bbox", images=6):
    """Boxes lie on a coarse grid, so that overlaps tie and areas fall on the edges of bands."""
    rng = np.random.default_rng(seed)
    ids, skeleton = (rng.permutation(images) * 3 + 2).tolist(), rng.random((17, 2))

    def thing(image):
        box = [*(rng.integers(0, 3, 2) * 8).tolist(), *rng.choice([16, 24, 32, 40, 96, 104], 2).tolist()]
        return {"image_id": image, "category_id": int(rng.choice([1, 4, 7], p=[0.6, 0.3, 0.1])), "bbox": box}

    def shaped(record, flagged):
        x, y, width, height = record["bbox"]
        points = (skeleton + rng.normal(0, 0.03, (17, 2))) * [width, height] + [x, y]
        flags = 2 * (rng.random(17) < flagged)
        extra = {
            "bbox": {},
            "segm": {"segmentation": [[x, y, x + width, y, x + width, y + height, x, y + height / 2]]},
            "keypoints": {
                "keypoints": np.c_[points, flags].ravel().tolist(),
                "num_keypoints": int((flags > 0).sum()),
            },
        }
        return record | extra[iou_type]

    truths, results = [], []
    for image in ids:
        own = [thing(image) for _ in range(rng.choice([0, 1, 3, 7]))]
        for record in own:
            area = record["bbox"][2] * record["bbox"][3] * rng.choice([1, 0.5])
            extra = {"id": len(truths) + 1, "area": float(area), "iscrowd": int(rng.random() < 0.15)}
            truths.append(shaped(record, rng.choice([0, 0.7, 0.7, 1])) | extra)
        for _ in range(rng.choice([0, 2, 8, 25]) + (not results)):
            record = own[rng.integers(len(own))] if own and rng.random() < 0.4 else thing(image)
            results.append(shaped(record, 1) | {"score": int(rng.integers(1, 9)) / 8})
    truth = {
        "info": {},
        "images": [{"id": image, "width": 130, "height": 125} for image in ids],
        "categories": [{"id": label, "name": f"c{label}"} for label in (7, 1, 4, 9)],
        "annotations": truths,
    }
    return truth, [results[row] for row in rng.permutation(len(results))]


def loaded(truth, results):
    """pycocotools' objects for the two."""
    coco = need("pycocotools.coco").COCO()
    coco.dataset = copy.deepcopy(truth)
    with contextlib.redirect_stdout(io.StringIO()):
        coco.createIndex()
        return coco, coco.loadRes(copy.deepcopy(results))


def evaluated(truth, results, iou_type="bbox", evaluator=None, **params):
    """A COCOeval that has been run, with what `summarize` printed as `printed`."""
    run = (evaluator or need("pycocotools.cocoeval").COCOeval)(*loaded(truth, results), iou_type)
    vars(run.params).update(copy.deepcopy(params))
    with contextlib.redirect_stdout(io.StringIO()):
        run.evaluate()
        run.accumulate()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run.summarize()
    run.printed = printed.getvalue()
    return run


def stats(report, names=FIGURES):
    """The figures as pycocotools has them, with -1 for undefined."""
    return np.nan_to_num([report[name].value for name in names], nan=-1).tolist()


def per_image(truth, results):
    """The same set as torchvision would hold it."""

    def fields(records, image, **keys):
        own = [record for record in records if record["image_id"] == image]
        boxes = np.array([record["bbox"] for record in own], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return {"boxes": boxes} | {
            name: np.array([record[key] for record in own]) for name, key in keys.items()
        }

    ids = [image["id"] for image in truth["images"]]
    wanted = {"labels": "category_id", "area": "area", "iscrowd": "iscrowd"}
    return (
        [fields(truth["annotations"], image, **wanted) | {"image_id": image} for image in ids],
        [fields(results, image, labels="category_id", scores="score") for image in ids],
    )
