import mlirlab

s = mlirlab.Schedule()
tile, i, j, k = s.tile_using_for(s.match("linalg.matmul"), [8, 12, 1])
s.vectorize(tile, create_named_contraction=True)
function = s.match("func.func")
s.apply_patterns(function, "canonicalization")
s.hoist_loop_invariant_subsets(k)
