"""Pass logs: what a compiler prints under --mlir-print-ir-after-all. `api/log.py` has what users hold."""
