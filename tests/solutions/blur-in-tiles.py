import mlirlab

s = mlirlab.Schedule()
across, down = s.split_handle(s.match("linalg.conv_2d"), 2)
s.fuse(down, [16, 8])
