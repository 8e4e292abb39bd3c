import mlirlab

s = mlirlab.Schedule()
s.tile_reduction_using_for(s.match("linalg.dot"), [64])
function = s.vectorize_children_and_apply_patterns(s.match("func.func"))
s.apply_patterns(function, "canonicalization")
