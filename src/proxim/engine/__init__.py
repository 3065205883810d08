"""Runs a formula over pairs of rows. It asks about a formula's properties, never its name.

comparison  the front: two sets of rows and a formula, to a matrix, paired values, neighbors or close pairs
operand     one set of rows in the layouts that kernels read, with what a scan of it found
tiles       the register-blocked kernel for all pairs of dense or bit-packed rows
routine     the formula for a few chosen pairs; the same bits as `tiles`
hoisted     the kernel for what depends on one row alone
delivery    from finished sums to a sink
sinks/      where values go: a matrix, each row's nearest, those within a threshold
schedule    blocks of work on threads
"""

from proxim.engine.products import dot, min_plus

__all__ = ["dot", "min_plus"]
