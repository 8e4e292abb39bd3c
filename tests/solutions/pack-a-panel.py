import mlirlab

s = mlirlab.Schedule()
block, _, _ = s.tile_using_for(s.match("linalg.matmul"), [0, 8, 16])
packed, _, _ = s.pad(block, [0, 1, 2], nofold=[0, 1, 0], copy_back=False)
tile, i, k = s.tile_using_for(packed, [4, 0, 1])
s.vectorize(tile, create_named_contraction=True)
function = s.match("func.func")
s.apply_patterns(function, "canonicalization")
s.hoist_loop_invariant_subsets(k)
