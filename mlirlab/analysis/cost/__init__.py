"""What a call costs: FLOPs, bytes and cache misses. No clock enters it, and most programs need not run.

outline.py    goes through the program once. scope.py is what it knows on the way: integers.py and arrays.py
formulas.py   numbers that depend on the counters of loops
placing.py    where each op's results lie
touching.py   which elements it touches. They make up tree.py
tally.py      the FLOPs and bytes, by the rules of ../work.py
misses.py     the cache model on a tree: traces.py lists its lines, steps.py simulates them, sampling.py estimates
observed.py   the same figures from a run, for a program whose path depends on its data
"""
