import mlirlab

s = mlirlab.Schedule()
s.fuse(s.match("linalg.matmul"), [0, 0, 8])
