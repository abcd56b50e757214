"""One file for each command, with its flags and its printing.

A command imports its work only when it runs, so that `--help` and a mistake never wait for JAX.
"""
