import argparse
from pathlib import Path

from benchmarks import growth, logs, native, peers, reduction, running, widgets

PARTS = {
    "running": running,
    "peers": peers,
    "native": native,
    "growth": growth,
    "logs": logs,
    "reduction": reduction,
    "widgets": widgets,
}

parser = argparse.ArgumentParser("python -m benchmarks", description="Print our cost as a ratio to each baseline's.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)} (default: all)")
parser.add_argument("--log", type=Path, help="a real pass log to open, in place of a made-up one")
parser.add_argument("--model", type=Path, help="a program whose IREE log to list and check, in place of an MLP")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part named {min(unknown)}")
print(f"{'':58}{'ours':>10} {'baseline':>10}")
for name in options.parts or PARTS:
    for row in PARTS[name].rows(options):
        print(row, flush=True)
