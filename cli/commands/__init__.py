"""One module for each command, found by its file name.

A module's docstring is its help. It defines `add_arguments(parser)` and `execute(options)`, which
may return an exit status. Every command gets `--json`. Every module is loaded at start-up, so it
imports NumPy and the rest of picoinfer inside `execute`.
"""
