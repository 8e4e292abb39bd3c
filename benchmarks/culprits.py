"""Plants one fault in a dump in which a pass changed something, and counts what `check.culprit` names.

python -m benchmarks.culprits [FAULTS] [LOG ENTRY [INPUTS.npz [GRID]]]
"""

import random
import re
import sys
from collections import Counter

import mlirlab

LONG = 100  # dumps; of a longer log, only the damaged one is checked
HEADER = re.compile(r"(?m)^(?=// -----// IR Dump )")
MODEL = """
func.func @main(%x: tensor<10x12xf32>, %w: tensor<12x10xf32>, %b: tensor<10x10xf32>) -> tensor<10x10xf32> {
  %scale = stablehlo.constant dense<0.25> : tensor<10x10xf32>
  %floor = stablehlo.constant dense<-0.5> : tensor<10x10xf32>
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<10x12xf32>, tensor<12x10xf32>) -> tensor<10x10xf32>
  %1 = stablehlo.multiply %0, %scale : tensor<10x10xf32>
  %2 = stablehlo.subtract %1, %b : tensor<10x10xf32>
  %3 = stablehlo.maximum %2, %floor : tensor<10x10xf32>
  %4 = stablehlo.transpose %3, dims = [1, 0] : (tensor<10x10xf32>) -> tensor<10x10xf32>
  %5 = stablehlo.tanh %4 : tensor<10x10xf32>
  %6 = stablehlo.add %5, %3 : tensor<10x10xf32>
  return %6 : tensor<10x10xf32>
}"""
PIPELINES = (
    "stablehlo-legalize-to-linalg,linalg-fuse-elementwise-ops,tile{sizes=4,4},one-shot-bufferize,convert-linalg-to-loops",
    "to-dispatch",
)
OTHER_OP = {"addf": "subf", "subf": "addf", "mulf": "addf", "divf": "mulf", "maximumf": "minimumf"}
OTHER_OP |= {"fadd": "fsub", "fsub": "fadd", "fmul": "fadd", "fdiv": "fmul"}
FAULTS = {
    "op": (rf"(?<=arith\.|.llvm\.)({'|'.join(OTHER_OP)})\b", lambda match: OTHER_OP[match[1]]),
    "number": (r"(constant[ (](?:dense<)?)(-?\d\.\d+(?:[eE][-+]\d+)?)", lambda m: f"{m[1]}{1.5 * float(m[2]) + 1:e}"),
    "operands": (r"(subf|divf|fsub|fdiv) (%\w+), (%\w+)", r"\1 \3, \2"),
    "index": (r"(constant )([2-9]|\d\d)( : (?:index|i32))", lambda match: f"{match[1]}{int(match[2]) - 1}{match[3]}"),
    "map": (r"(linalg\.generic .*?\(d0, d1\) -> )\((d\d), (d\d)\)", r"\1(\3, \2)"),
}


def traced_dumps(pipeline):
    log = mlirlab.parse(MODEL).trace(pipeline)
    return [f"// -----// IR Dump After {snapshot.pass_name} //----- //\n{snapshot.text}\n" for snapshot in log]


def plant(dumps, at, rng):
    """A log that ends with that dump, damaged in one line, and the number of that line. None if nothing fits."""
    sites = {kind: list(re.finditer(pattern, dumps[at])) for kind, (pattern, _) in FAULTS.items()}
    if not any(sites.values()):
        return None
    kind = rng.choice([kind for kind in sites if sites[kind]])
    match, damage = rng.choice(sites[kind]), FAULTS[kind][1]
    head = "".join(dumps[:at]) + dumps[at][: match.start()]
    damaged = damage(match) if callable(damage) else match.expand(damage)
    return head + damaged + dumps[at][match.end() :], head.count("\n") + 1


def outcomes(dumps, count, seed, *call, **options):
    """For each fault that changes the answer: "exact", "around" (a loop or dispatch), "none" or "wrong"."""
    rng, log = random.Random(seed), mlirlab.parse_log("".join(dumps))
    changed = [index for index in range(1, len(log)) if log[index].changed]
    for _ in range(10 * count):
        at = rng.choice(changed)
        if count and (planted := plant(dumps, at, rng)):
            text, line = planted
            only = range(at, at + 1) if at > LONG else None
            check = mlirlab.parse_log(text).check(*call, snapshots=only, **options)
            if check.first_divergence == at:
                count -= 1
                yield outcome_of(check.culprit, line), text.splitlines()[line - 1], check


def outcome_of(culprit, line):
    if culprit is None:
        return "none"
    if culprit.line == line:
        return "exact"
    return "around" if culprit.text.endswith("{") or ".dispatch" in culprit.text else "wrong"


def main(count="40", path=None, entry="main", inputs=None, grid=None):
    if path:
        with open(path, encoding="utf-8") as file:
            logs = [HEADER.split(file.read())[1:]]
    else:
        logs = map(traced_dumps, PIPELINES)
    call = [entry, inputs] if inputs else [entry]
    options = {"grid": tuple(map(int, grid.split(",")))} if grid else {}
    tally = Counter()
    for dumps in logs:
        for outcome, planted, check in outcomes(dumps, int(count), 0, *call, **options):
            tally[outcome] += 1
            print(dict(tally), end="\r", file=sys.stderr)
            if outcome != "exact":
                named = check.culprit.text if check.culprit else ""
                print(f"{outcome:7}{check.pass_name}: {planted.strip()[:90]} | {named[:90]}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
