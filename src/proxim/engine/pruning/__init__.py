"""Searches that pass over most pairs. They work on a formula's embedding, and only ever rule pairs out.

Whatever they cannot rule out goes through the pair routine to the same sink as always, so the answer is the plain
kernel's, bit for bit.

points     the rows' points, and how far a sink's cut-off reaches among them
survivors  the pairs that were not ruled out, computed a few at a time
tree       for few columns: a k-d tree
quantize   points as bytes, each with a bound on what it lost
screen     for many columns: distances between those bytes, at a quarter of the cost of float32
"""
