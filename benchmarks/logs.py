"""Opening a big pass log, against parsing all of it."""

import tempfile
from pathlib import Path

import mlirlab
from benchmarks import programs
from benchmarks.measure import Row, peak_megabytes, race


def made_up_log():
    """About 15 MB in 1,200 dumps, of which every third differs from the one before."""
    text = programs.chain(205)
    dumps = (text.replace("%e0 = ", f"%k = arith.constant {number // 3} : i32\n%e0 = ") for number in range(1200))
    return "".join(f"// -----// IR Dump After Canonicalizer (canonicalize) //----- //\n{dump}\n" for dump in dumps)


def rows(options):
    with tempfile.TemporaryDirectory() as folder:
        path = options.log or Path(folder) / "made-up.log"
        if not options.log:
            path.write_text(made_up_log())

        def first_screen():
            return mlirlab.load_log(path)._repr_mimebundle_()

        def parse_all():
            return [snapshot.module is None for snapshot in mlirlab.load_log(path)]

        size = path.stat().st_size / 1e6
        work = f"first screen of {len(mlirlab.load_log(path)):,} dumps"
        yield race(f"{work}, against parsing all", first_screen, parse_all, 0.1)
        yield Row(f"{work}, against the file", peak_megabytes(first_screen), size, 10, "MB")
