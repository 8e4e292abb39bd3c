"""Feeds damaged programs, logs and pipelines to mlirlab, and lists the faults by where they arise.

    python tests/support/fuzzing.py programs 10000 [--start SEED] [--corpus FOLDER] [--save FOLDER]

An input must work, or raise an MLIRError that has a position. An InternalError, any other exception and a hang
are faults. Each input is made from its seed alone, so `programs 1 --start SEED --save .` makes it again.
"""

import argparse
import io
import random
import re
import resource
import signal
import warnings
from collections import defaultdict
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from traceback import extract_tb

from paths import DATA

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.diagnostics import InternalError
from mlirlab.files import read_text
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.passes.registry import all_passes
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views.logs.static import FULL, static_html
from mlirlab.widgets.pass_report import report_html

LARGEST_FILE = 6000
HANG_SECONDS, RUN_SECONDS = 10, 0.5  # of CPU; a damaged loop may be endless, so a run is just stopped
NUMBER, ELEMENT = r"-?\d+(?:\.\d*(?:e[+-]?\d+)?)?|\?", r"(?:[su]?i|b?f)\d+\b|index\b"
TOKEN = re.compile(rf'"[^"\n]*"|[%@^#!][\w.$-]+|{NUMBER}|(?<=[\d?*])x|{ELEMENT}|[\w.$]+|->|\S')
SHAPED = re.compile(r"(?:tensor|memref|vector)<[^<>]*>")
ODD_NUMBERS = ["0", "1", "2", "3", "-1", "-7", "?", "99", "2000000000", "9223372036854775807"]
ODD_ELEMENTS = ["i1", "i8", "ui8", "i32", "i64", "index", "f16", "bf16", "f32", "f64", "complex<f32>"]
PIPELINES = [
    "tile{sizes=2,3},scf-for-loop-peeling,loop-unroll{factor=2},canonicalize",
    "builtin.module(func.func(canonicalize,cse),inline,symbol-dce)",
    "--linalg-generalize-named-ops --linalg-interchange{order=1,0,2} --tile{sizes=0,2} --vectorize",
    "one-shot-bufferize,convert-linalg-to-loops,loop-unroll{factor=3},convert-scf-to-cf",
    "to-dispatch,distribute-workgroups{sizes=2,2},linalg-fuse-elementwise-ops,loop-invariant-code-motion",
]
MATMUL = """func.func @main(%a: tensor<4x5xf32>, %b: tensor<5x6xf32>, %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<4x5xf32>, tensor<5x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}
"""


# Damage.


def kind_of(token):
    if re.fullmatch(NUMBER, token):
        return "number"
    if re.fullmatch(ELEMENT, token):
        return "element"
    return token.partition(".")[0] if "." in token else "word" if token[0].isalpha() else token[0]


def damage_token(text, rng):
    tokens = list(TOKEN.finditer(text))
    if len(tokens) < 3:
        return text
    position = rng.randrange(len(tokens) - 2)
    token, following, third = tokens[position : position + 3]
    before, after = text[: token.start()], text[token.end() :]
    alike = [other[0] for other in tokens if kind_of(other[0]) == kind_of(token[0]) and other[0] != token[0]]
    alike += {"number": ODD_NUMBERS, "element": ODD_ELEMENTS}.get(kind_of(token[0]), [])
    return rng.choice(
        [
            before,
            before + after,
            before + text[third.start() :],  # with the comma or the x after it
            f"{before}{token[0]} {token[0]}{after}",
            text[: third.start()] + text[token.start() :],
            before + following[0] + text[token.end() : following.start()] + token[0] + text[following.end() :],
            before + rng.choice(tokens)[0] + after,
            *[before + rng.choice(alike or [""]) + after] * 4,
        ]
    )


def damage_list(text, rng):
    """Make one list of numbers or names shorter or longer, or change an item."""
    lists = list(re.finditer(r"(?<=[\[(:])[\w%?, -]+(?=[\])>])", text))
    if not lists:
        return damage_token(text, rng)
    found = rng.choice(lists)
    items = found[0].split(",")
    position = rng.randrange(len(items))
    items[position : position + 1] = rng.choice(
        [[], [items[position]] * 2, [rng.choice(items)], [rng.choice(ODD_NUMBERS)]]
    )
    return text[: found.start()] + ",".join(items) + text[found.end() :]


def damage_type(text, rng):
    """Change a type wherever it is written. That gets past the parser, to the verifier and the kernels."""
    shaped = SHAPED.findall(text)
    if not shaped or rng.random() < 0.2:
        old = rng.choice(re.findall(ELEMENT, text) or ["f32"])
        return re.sub(rf"(?<![a-wyz%@_.]){old}\b", rng.choice(ODD_ELEMENTS + shaped[:2]), text)
    old = rng.choice(shaped)
    container, _, body = old[:-1].partition("<")
    shape = re.match(r"(?:[\d?]+x)*", body)[0]
    sizes, element = shape.split("x")[:-1], body[len(shape) :]
    position, size = rng.randint(0, len(sizes)), rng.choice([*"0011237??", "2000000000"])
    match rng.randrange(8):
        case 0:
            container = rng.choice(["tensor", "memref", "vector"])
        case 1 | 2:
            element = rng.choice(ODD_ELEMENTS)
        case 3:
            sizes.insert(position, size)
        case 4:
            del sizes[position - 1 : position or None]
        case _:
            sizes[position - 1 : position or None] = [size]
    return text.replace(old, f"{container}<{'x'.join([*sizes, element])}>")


def damage_line(text, rng):
    lines = text.split("\n")
    line = lines.pop(rng.randrange(len(lines)))
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), line)
    return "\n".join(lines)


def damaged(text, rng, ways):
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice(ways)(text, rng)
    return text


# What is damaged.


@cache
def programs(folder):
    examples = [example_program(cls) for _, cls in sorted({cls.name: cls for cls in all_ops().values()}.items())]
    files = sorted([*DATA.rglob("*.mlir"), *(folder.rglob("*.mlir") if folder else ())])
    texts = [path.read_text(encoding="utf-8") for path in files if path.stat().st_size < LARGEST_FILE]
    return examples, [re.sub(r"(?m)^\s*//.*\n", "", text) for text in texts]


@cache
def generic_form(text):
    return mlirlab.parse(text).to_text(generic=True)


def some_program(rng, folder):
    examples, files = programs(folder)
    return rng.choice(
        [rng.choice(examples), rng.choice(examples), generic_form(rng.choice(examples)), rng.choice(files)]
    )


def damaged_program(rng, folder):
    ways = [damage_token] * 4 + [damage_type] * 3 + [damage_list] * 2 + [damage_line]
    return damaged(some_program(rng, folder), rng, ways)


def made_up_log(rng, folder):
    text = some_program(rng, folder)
    dumps = [text, *rng.choice([[text], [damage_type(text, rng)], []]), f"module {{\n{text}}}\n", text]
    titles = ["After CSE (cse)", "Before Inliner (inline) ('func.func' operation: @main)", "After Tile Failed (tile)"]
    return "".join(f"// -----// IR Dump {rng.choice(titles)} //----- //\n{dump}\n" for dump in dumps)


@cache
def real_dumps(folder):
    logs = map(read_text, sorted(folder.rglob("*.log.gz")) if folder else ())
    return [dump for log in logs for dump in re.split(r"(?m)^(?=// -+// IR Dump)", log) if len(dump) < LARGEST_FILE]


def damaged_log(rng, folder):
    dumps = real_dumps(folder)
    if dumps and rng.random() < 0.5:
        first = rng.randrange(len(dumps))
        log = "".join(dumps[first : first + 4])
    else:
        log = made_up_log(rng, folder)
    return damaged(damage_token(log, rng), rng, [damage_token] * 3 + [damage_line] * 2)


def damaged_pipeline(rng, folder):
    options = [f"{name}{{{key}=2}}" for name, definition in all_passes().items() for key in definition.options]
    return damaged(f"{rng.choice(PIPELINES)},{rng.choice(sorted(options))}", rng, [damage_token])


# What is asked of it.


class Fault(Exception):
    pass


class OutOfTime(BaseException):
    """No `except Exception` in the product can swallow it."""


@contextmanager
def cpu_cap(seconds):
    def stop(*_):
        raise OutOfTime

    handler = signal.signal(signal.SIGVTALRM, stop)
    left, _ = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, left)
        signal.signal(signal.SIGVTALRM, handler)


@contextmanager
def may_refuse():
    try:
        yield
    except mlirlab.MLIRError as error:
        if isinstance(error, InternalError) or "left invalid IR" in error.message or "out of memory" in error.message:
            raise
        if not (error.line and error.column):
            raise Fault(f"no position: {error.message}") from error
        str(error)


def run_everything(module):
    for name, function in list(module._functions.items())[:3]:
        with may_refuse(), suppress(OutOfTime), cpu_cap(RUN_SECONDS):
            arguments = random_arguments(function)
            module.run(name, *arguments)


def show_everything(module):
    module._repr_html_()
    for name, function in list(module._functions.items())[:1]:
        with may_refuse():
            assert module.graph(name).source
        with may_refuse(), suppress(OutOfTime), cpu_cap(RUN_SECONDS):
            if recording := module.record(name, *random_arguments(function)):
                recording._repr_html_()


def try_program(text, rng):
    module = None
    with may_refuse():
        module = mlirlab.parse(text)
    if module is None:
        return
    for generic in (False, True):
        try:
            mlirlab.parse(module.to_text(generic=generic))
        except mlirlab.MLIRError as error:
            raise Fault(f"what we print, we cannot read: {error.message}") from None
    run_everything(module)
    if rng.random() < 0.2:
        show_everything(module)
    if rng.random() < 0.4:
        named = [name for name, definition in all_passes().items() if isinstance(definition.body, str)]
        with may_refuse():
            run_everything(module.apply(rng.choice(["canonicalize,cse", *sorted(named)])))


def try_log(text, rng):
    with may_refuse():
        log = mlirlab.parse_log(text)
        for index, snapshot in enumerate(model_of(log)):
            with may_refuse():
                snapshot.require_ir()
            log.diff(index)._repr_html_()
        static_html(model_of(log), FULL)
        if rng.random() < 0.2:
            report_html(model_of(log), most_graphs=0)


def try_pipeline(text, rng):
    with may_refuse():
        run_everything(mlirlab.parse(MATMUL).apply(text))


TARGETS = {
    "programs": (damaged_program, try_program),
    "logs": (damaged_log, try_log),
    "pipelines": (damaged_pipeline, try_pipeline),
}


def site_of(error):
    """The same for all faults that one fix would cure."""
    if isinstance(error, Fault) or type(error) is mlirlab.MLIRError:
        return re.sub(r"%[\w#.-]+|\w+<.*>|'.*'|\d+", "_", str(getattr(error, "message", error)))[:150]
    cause = error.__cause__ if isinstance(error, InternalError) and error.__cause__ else error
    frames = [frame for frame in extract_tb(cause.__traceback__) if "/mlirlab/" in frame.filename]
    places = [f"{frame.filename.rpartition('/mlirlab/')[2]}:{frame.lineno}" for frame in frames]
    in_dialects = [place for place in places if place.startswith(("dialects", "passes"))]
    return f"{type(cause).__name__} at {' < '.join(dict.fromkeys(places[-1:] + in_dialects[-1:]))}"


def fuzz(target, seeds, folder=None):
    """For each site, the seed, the input and the error of each fault there."""
    make, attempt = TARGETS[target]
    faults = defaultdict(list)
    with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        for seed in seeds:
            rng = random.Random(seed)
            text = make(rng, folder)
            try:
                with cpu_cap(HANG_SECONDS):
                    attempt(text, rng)
            except (Exception, OutOfTime) as error:
                faults[site_of(error)].append((seed, text, str(error)))
    return dict(faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("count", type=int)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--corpus", type=Path, help="a folder with more .mlir and .log.gz files to damage")
    parser.add_argument("--save", type=Path, help="a folder for the inputs that fail")
    options = parser.parse_args()
    mlirlab.limits.tensor_bytes = 2**24
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    faults = fuzz(options.target, range(options.start, options.start + options.count), options.corpus)
    for site, found in sorted(faults.items(), key=lambda item: -len(item[1])):
        seed, _, message = min(found, key=lambda fault: len(fault[1]))
        print(f"{len(found)} x {site}, as with seed {seed}\n    " + "\n    ".join(message.split("\n")[:2]))
        for seed, text, _ in found if options.save else ():
            (options.save / f"{options.target}_{seed}.txt").write_text(text, encoding="utf-8")
    print(f"{sum(map(len, faults.values()))} faults in {options.count} inputs")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
