"""Makes a program smaller while it stays interesting, and turns a compiler's bug into a report.

search.py tries the edits of cuts.py, control.py, shapes.py and numbers.py, each on a draft of the best case so far.
bugs.py gives it what is interesting about a bug: a symptom (symptoms.py) that a compiler (compilers.py) still shows.
"""
