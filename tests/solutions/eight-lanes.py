import mlirlab

s = mlirlab.Schedule()
tile, rows, columns = s.fuse(s.match("linalg.tanh"), [1, 8])
s.peel(columns)
function = s.match("func.func")
s.apply_patterns(function, "canonicalization")
s.vectorize_children_and_apply_patterns(function)
