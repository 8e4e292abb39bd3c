"""Pass logs: what a compiler prints under --mlir-print-ir-after-all."""

from mlirlab.logs.log import PassLog, Snapshot, load_log, parse_log
