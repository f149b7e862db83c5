"""Writes one small synthetic set in several formats: `python examples/detection-files/make.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

HERE = Path(__file__).parent
WIDTH, HEIGHT = 256, 128
COLOURS = {"cone": "darkorange", "road sign": "royalblue"}
NAMES = list(COLOURS)


def file(name):
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    return HERE / name


def yolo(label, box):
    fractions = np.append((box[:2] + box[2:]) / 2, box[2:] - box[:2]) / ([WIDTH, HEIGHT] * 2)
    return " ".join(map(str, [label, *fractions.tolist()]))


def voc(label, box):
    corners = "".join(
        f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"  <object>\n    <name>{NAMES[label]}</name>\n    <bndbox>{corners}</bndbox>\n  </object>\n"


rng = np.random.default_rng(0)
for stem in "abcdef":
    corners = rng.integers(8, [WIDTH - 70, HEIGHT - 70], (3, 2))
    boxes, labels = np.hstack([corners, corners + rng.integers(24, 60, (3, 2))]), rng.integers(2, size=3)
    truths = list(zip(labels, boxes, strict=True))
    found = [(label, box + rng.integers(-6, 7, 4), round(rng.uniform(0.2, 1), 3)) for label, box in truths]

    picture = Image.new("RGB", (WIDTH, HEIGHT), "gainsboro")
    for label, box in truths:
        ImageDraw.Draw(picture).ellipse(box.tolist(), COLOURS[NAMES[label]])
    picture.save(file(f"yolo/images/val/{stem}.png"), optimize=True)
    file(f"yolo/labels/val/{stem}.txt").write_text("".join(f"{yolo(*truth)}\n" for truth in truths))
    file(f"yolo/predictions/{stem}.txt").write_text(
        "".join(f"{yolo(k, box)} {score}\n" for k, box, score in found)
    )
    file(f"voc/{stem}.xml").write_text(
        f"<annotation>\n  <filename>{stem}.png</filename>\n"
        f"  <size><width>{WIDTH}</width><height>{HEIGHT}</height></size>\n"
        f"{''.join(voc(*truth) for truth in truths)}</annotation>\n"
    )
    file(f"text/{stem}.txt").write_text(
        "".join(f"{NAMES[k]} {score} {' '.join(map(str, box))}\n" for k, box, score in found)
    )
file("yolo/data.yaml").write_text(f"val: images/val\nnames: [{', '.join(NAMES)}]\n")
