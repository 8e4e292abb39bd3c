"""A file gives the same result however an editor or a shell saved it."""

import gzip

import pytest
from samples import MISTAKE, TOTAL

import mlirlab

PROGRAM = "// déjà vu\n" + TOTAL.replace("-> index {\n", '-> index attributes {by = "Zoë"} {\n', 1)
LOG = "".join(
    f"// -----// IR Dump After {name} ({name.lower()}) //----- //\n{text}\n"
    for name, text in [("CSE", PROGRAM), ("Swap", PROGRAM.replace("%partial, %i", "%i, %partial")), ("Bad", MISTAKE)]
)
WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "a comment in latin-1": lambda text: text.encode().replace("déjà".encode(), "déjà".encode("latin-1")),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def facts(log):
    diffs = map(log.diff, range(len(log)))
    return [
        (s.pass_name, s.changed, s.truncated, str(s.module), s.error and s.error.line, diff.added, diff.removed)
        for s, diff in zip(log, diffs)
    ]


@pytest.mark.parametrize("way", WAYS)
def test_program_and_log(way, tmp_path):
    (tmp_path / "program").write_bytes(WAYS[way](PROGRAM))
    (tmp_path / "log").write_bytes(WAYS[way](LOG))
    assert str(mlirlab.load(tmp_path / "program")) == str(mlirlab.parse(PROGRAM))
    assert facts(mlirlab.load_log(tmp_path / "log")) == facts(mlirlab.parse_log(LOG))


def test_bytecode_is_named(tmp_path):
    (tmp_path / "program").write_bytes(b"ML\xefR\x0dMLIR22")
    with pytest.raises(mlirlab.MLIRError, match="bytecode"):
        mlirlab.load(tmp_path / "program")


def test_another_encoding_is_named_as_the_cause(tmp_path):
    (tmp_path / "wide.mlir").write_text("module {}", encoding="utf-16-le")  # with no byte-order mark
    with pytest.raises(mlirlab.MLIRError, match="save it as UTF-8"):
        mlirlab.load(tmp_path / "wide.mlir")
