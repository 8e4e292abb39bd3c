"""Runs a kernel as a GPU does: one instruction for many threads (SIMT), with an array for what differs between them.

values.py       what an SSA value holds across the threads
threads.py      a launch, and the threads that are active at an op
frames.py       the values of those threads, and running a block of ops for them
steps.py        how each kind of op runs; control.py, accesses.py, buffers.py, vectors.py and alone.py hold the kinds
memory.py       global, workgroup and private memory
races.py        whether two threads touch an element with nothing to order them
running.py      a whole launch, some blocks at a time

Threads in lockstep would give most racy kernels the answer that their author hoped for. So no verdict rests on the
order in which we happen to run them: races.py knows only of barriers.
"""
