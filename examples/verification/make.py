"""Writes synthetic trials of 40 speakers, scored by two systems as log-likelihood ratios."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
SPEAKERS, TAKES, GENUINE, IMPOSTORS = 40, 6, 400, 1600

rng = np.random.default_rng(0)
enrolled = rng.integers(0, SPEAKERS, GENUINE + IMPOSTORS)
same = np.arange(len(enrolled)) < GENUINE
tested = np.where(same, enrolled, (enrolled + rng.integers(1, SPEAKERS, len(same))) % SPEAKERS)
takes = rng.integers(0, TAKES // 2, (2, len(same))) + np.array([[0], [TAKES // 2]])
by_phone = np.arange(SPEAKERS) % 4 == 0

# Some speakers match themselves poorly, and some match everybody well.
steadiness, likeness = rng.normal(0, 0.4, SPEAKERS) - 1.2 * by_phone, rng.normal(0, 0.25, SPEAKERS)
shared = np.where(same, steadiness[enrolled], likeness[enrolled] + likeness[tested]) + rng.normal(
    0, 0.8, len(same)
)
new, old = (0.8 * gap * (shared + gap * (same - 0.5) + rng.normal(0, 0.4, len(same))) for gap in (4.2, 3.2))

speaker = [f"spk{index:02}" for index in range(SPEAKERS)]
channel = np.where(by_phone, "phone", "studio")
pairs = [
    f"{speaker[a]}/{i}.wav {speaker[b]}/{j}.wav" for a, b, i, j in zip(enrolled, tested, *takes, strict=True)
]
rows = sorted({pair: row for row, pair in enumerate(pairs)}.values(), key=pairs.__getitem__)


def write(name, lines):
    (HERE / name).write_text("".join(f"{line}\n" for line in lines))


write("trials.txt", (f"{pairs[row]} {'target' if same[row] else 'nontarget'}" for row in rows))
write("new.txt", (f"{pairs[row]} {new[row]:.3f}" for row in rows))
write("old.txt", (f"{pairs[row]} {old[row]:.3f}" for row in rng.permutation(rows)))
write("genuine.txt", (f"{new[row]:.3f}" for row in rows if same[row]))
write("impostor.txt", (f"{new[row]:.3f}" for row in rows if not same[row]))
write("speakers.csv", ["speaker,channel", *map(",".join, zip(speaker, channel, strict=True))])
cells = (
    f"{speaker[enrolled[row]]},{speaker[tested[row]]},{channel[enrolled[row]]},{int(same[row])},{new[row]:.3f},{old[row]:.3f}"
    for row in rows
)
write("trials.csv", ["enrolled,tested,channel,same,new,old", *cells])
