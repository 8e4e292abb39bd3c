"""From Python to IR.

tracing/          our own tracer, for NumPy; start with tracing/tracer.py
exporters.py      JAX, PyTorch and Triton, each by its own exporter
python_lines.py   the lines of the user's Python that an op came from
"""
