"""Times assay beside its peers and prints a Markdown table. Exits with 1 if any values disagree."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks import harness

areas = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("area", nargs="?", choices=areas)
parser.add_argument("-k", metavar="TEXT", default="", help="only the cases whose name holds this text")
parser.add_argument("--rounds", type=int, default=5, help="the most timings of each contender")
parser.add_argument("--prepare", action="store_true", help="write the input files and time nothing")
options = parser.parse_args()

chosen = [
    case
    for area in ([options.area] if options.area else areas)
    for case in importlib.import_module(f"benchmarks.bench_{area}").CASES
    if options.k.casefold() in case.name.casefold() and (case.measure == "time" or sys.platform == "linux")
]
if not chosen:
    parser.error(f"no case's name holds {options.k!r}")
if options.prepare:
    for case in chosen:
        case.inputs()
    sys.exit()

print(harness.HEADER)
disagreed = False
for case in chosen:
    outcome = harness.run(case, options.rounds)
    print(outcome.row(), flush=True)
    disagreed |= bool(outcome.disagreements)
sys.exit(disagreed)
