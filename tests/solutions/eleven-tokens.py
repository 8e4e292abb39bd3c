import mlirlab

s = mlirlab.Schedule()
kernel, i, _, _ = s.tile_using_for(s.match("linalg.matmul"), [8, 8, 1])
s.peel(i)
s.apply_patterns(s.match("func.func"), "canonicalization")
s.vectorize(s.match("linalg.matmul"))
s.apply_patterns(s.match("func.func"), "canonicalization")
s.hoist_loop_invariant_subsets(s.match("scf.for"))
