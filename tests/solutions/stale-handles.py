import mlirlab

s = mlirlab.Schedule()
tile, i, j = s.tile_using_for(s.match("linalg.matmul"), [16, 16])
small, rows, columns = s.tile_using_for(tile, [4, 8])
s.unroll(columns, 2)
