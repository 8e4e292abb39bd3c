"""The subcommands, one to a file of that name.

A file's docstring is its help. It defines `add_arguments(parser)`, and `main(options)`, which returns an exit
status or None. All are imported at every start, so each imports anything heavy inside `main`.
One that sets a default for `unparsed` is given the arguments that it did not declare.
"""
