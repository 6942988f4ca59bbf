"""Turns values as people have them into what the runtime can read.

Nothing here imports a framework: a tensor can only exist if its framework is loaded already.
"""
