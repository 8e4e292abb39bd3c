"""Grade a class's notebooks again from their answers, and write the marks as CSV.

FOLDER has a folder or a zip file for each student, or the files as a learning platform names them. Students' code runs
with your rights, so grade in a container.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="the submissions, or a zip file of them")
    add("-o", "--output", default="grades.csv", metavar="CSV", help="a row for each student (default: grades.csv)")
    add("--feedback", metavar="CSV", help="also write why each answer failed")
    add("--exercises", action="append", default=[], metavar="MODULE", help="your own, as course.py; may be repeated")
    add("--only", metavar="LIST", help="tutorials and exercises, as in 1-3,7,relu (default: those handed in)")
    add("--roster", metavar="CSV", help="the columns student and id: who should hand in, and their variants' ids")
    add("--names", metavar="REGEX", help="finds the student in a notebook's path, as in '^(.*)_week'")
    add("--seconds", type=_positive, default=30, help="of processor time, for one statement of a cell (default: 30)")
    add("-j", "--jobs", type=_positive, metavar="N", help="students at once (default: the processors, at most 8)")


def main(options: Namespace) -> None:
    from mlirlab.cli.regrading.session import grade_class

    grade_class(options)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a whole number above 0, found {text}")
    return int(text)
