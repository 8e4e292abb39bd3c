"""Runs IR on NumPy. No dialect is named here: each op brings its own evaluator."""
