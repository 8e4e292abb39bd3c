import mlirlab

s = mlirlab.Schedule()
s.interchange(s.match("linalg.generic"), [0, 3, 2, 1])
