"""Runs a kernel's workgroups, and the tiles within them, all at once. families/lockstep says how, and why that is safe.

Their loops are far too short to gain from lanes one at a time.
"""

from mlirlab.dialects.stream.lockstep.workgroups import run_in_lockstep
