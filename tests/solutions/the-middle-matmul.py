import mlirlab

s = mlirlab.Schedule()
first, middle, last = s.split_handle(s.match("linalg.matmul"), 3)
s.tile_using_for(middle, [0, 16, 8])
