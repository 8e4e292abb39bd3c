"""`mlirlab grade`, in the order of its work.

submissions.py finds each student's notebooks, steps.py cuts them into statements, and slicing.py picks those that the
answers need. replay.py runs them in a process that only hands over the answers. judge.py checks each in another
process, and sheets.py writes the marks.
"""
