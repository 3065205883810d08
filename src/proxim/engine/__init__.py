"""Runs a formula over pairs of rows. It asks about a formula's properties, never its name.

comparison  the front: two sets of rows and a formula, sent to a sink or evaluated for chosen pairs
search      neighbors and close pairs, by the cheapest way
operand     one set of rows in the layouts that kernels read
survey      one scan of the rows for their sizes, signs and gaps
tiles       the register-blocked kernel for all pairs of dense or bit-packed rows
routine     the formula for a few chosen pairs; the same bits as `tiles`
lone        one pair with no preparation, in microseconds
hoisted     the kernel for what depends on one row alone
delivery    from finished sums to a sink
sinks/      where values go: a matrix, each row's nearest, those within a threshold
pruning/    searches that pass over most pairs: a tree and a byte screen
sparse/     the same formulas on sparse rows
reranking   ranks within rows, afresh for each pair where there are gaps
products    matrix products on the same kernels
schedule    blocks of work on threads
progress    a bar for long work
memory      refusing what memory cannot hold
"""

from proxim.engine.products import dot, min_plus

__all__ = ["dot", "min_plus"]
