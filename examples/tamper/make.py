"""Writes the small synthetic set in this folder: `python examples/tamper/make.py`."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, special

HERE = Path(__file__).parent
HEIGHT, WIDTH = 96, 128
IMAGES = 24
GAINS = {"pred": 4.5, "baseline": 3.0}
COLOURS = {"splice": (255, 0, 0), "clone": (0, 0, 255)}


def save(name, pixels):
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(HERE / name, optimize=True)


def write(name, rows, separator):
    (HERE / name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


def ellipse(rng):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    centre, radii = rng.uniform(0.3, 0.7, 2) * (HEIGHT, WIDTH), rng.uniform(12, 28, 2)
    return ((y - centre[0]) / radii[0]) ** 2 + ((x - centre[1]) / radii[1]) ** 2 < 1


def heat(rng, region, gain):
    """Sixteen grey levels keep the files small."""
    seen = ndimage.gaussian_filter(np.roll(region, rng.integers(-4, 5, 2), (0, 1)) * 1.0, 2)
    noise = 22 * ndimage.gaussian_filter(rng.normal(size=region.shape), 7, mode="wrap")
    return 17 * np.rint(15 * special.expit(gain * rng.uniform(0.6, 1.4) * seen - 2.2 + noise))


def main():
    rng = np.random.default_rng(6)
    details = [("image", "source")]
    edge = ("JournalName", "StartNodeID", "EndNodeID")
    reference = [("TaskID", "ProbeFileID", "IsTarget", "ProbeMaskFileName", "Collection")]
    joins, journal = [("ProbeFileID", *edge)], [(*edge, "Operation", "Color", "Purpose")]
    system = [("ProbeFileID", "ConfidenceScore", "OutputProbeMaskFileName", "ProbeStatus")]
    for index in range(IMAGES):
        name, tampered, source = f"{index:02}", index % 4 != 3, "camera" if index < IMAGES / 2 else "web"
        region = ellipse(rng) & tampered
        maps = {model: heat(rng, region, gain) for model, gain in GAINS.items()}
        for model, values in maps.items():
            save(f"{model}/{name}.png", values)
        if tampered:
            save(f"truth/{name}_gt.png", 255 * region)
        details.append((name, source))
        if index >= 8:
            continue
        mask = f"reference/mask/{name}.png" if tampered else ""
        reference.append(("manipulation", name, "Y" if tampered else "N", mask, source))
        save(f"nist/system/mask/{name}.png", 255 - maps["pred"])
        system.append((name, round(maps["pred"].max() / 255, 3), f"mask/{name}.png", "Processed"))
        if tampered:
            operation, purpose = ("PasteSplice", "splice") if index % 2 else ("PasteSampled", "clone")
            save(f"nist/{mask}", np.where(region[..., None], COLOURS[purpose], 255))
            joins.append((name, name, "base", "edited"))
            journal.append((name, "base", "edited", operation, " ".join(map(str, COLOURS[purpose])), purpose))
    write("images.csv", details, ",")
    write("nist/reference/ref.csv", reference, "|")
    write("nist/reference/ref-probejournaljoin.csv", joins, "|")
    write("nist/reference/ref-journalmask.csv", journal, "|")
    write("nist/system/system.csv", system, "|")


if __name__ == "__main__":
    main()
