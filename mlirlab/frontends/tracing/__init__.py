"""Traces NumPy code into StableHLO. `tracer.py` is the mechanism, and the other files are its rules."""

from mlirlab.frontends.tracing import composites, indexing, products, reductions, shapes, ufuncs
from mlirlab.frontends.tracing.function import trace_function
