"""Which iterations of a loop nest touch the same element, and so which must keep their order.

omega.py         whether linear constraints have a solution in integers
systems.py       the same for affine expressions, and finding a solution
accesses.py      the reads and writes in some code, with the loops around each
instances.py     one execution of an access: its counters, their bounds, and its subscripts
dependences.py   pairs of executions that touch one element
bands.py         perfectly nested loops, and their bounds in another order
legality.py      whether a transformation would reverse a dependence
planes.py        the points and arrows of a picture
"""
