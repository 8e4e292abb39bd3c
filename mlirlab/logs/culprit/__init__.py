"""Finds the first wrong op in the program that a guilty pass left.

trace.py watches the programs before and after the pass. pairing.py and lookalikes.py propose which old op a new one
stands for, by structure and by values. search.py tries each proposal: an op is named only if putting the old one back
(repairs.py), or else its old result, makes what follows come right.
"""
