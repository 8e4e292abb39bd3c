"""The model behind the tiling explorer.

choices.py  the ops of a function that can be explored, and where each starts
subject.py  one op: how the tile pass cuts it, the IR that results, and whether the answer stays the same
shapes.py   a number for each `?`
"""
