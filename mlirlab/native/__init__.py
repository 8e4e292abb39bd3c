"""Machine code: from the llvm dialect to LLVM IR, and a second process that compiles and runs it.

lowering.py       one function and all that it needs, through `to-llvm`
harness.py        the entry that Python calls, and the calls that the cores share
translation.py    the module as LLVM IR; instructions.py spells each op
compiled.py       a call: the arguments go in, and the results come out
arena.py          the memory that both processes see
process.py        starts the second process, talks to it, and tells how it died
roofs.py          measures this machine's peak rates
hot_loop.py       counts the trips of each block of the optimized code
worker.py         that process. threads.ll is the little library that its code calls
"""
