"""Formulas as expression graphs.

graph      the nodes, and the operators that trace ordinary Python into them
functions  what a formula may call
lowering   one formula + the facts of a call (weights, gaps, bits) -> the plan that the engine runs
hoisting   what a plan can compute once per row, and the order of its passes over the columns
cutoffs    a cheap test that a value lies beyond a search's cut-off
embedding  rows as points, so that searches can rule pairs out by geometry
symmetry   whether a user's formula treats its two rows alike
analysis   properties read off a formula, and its value by plain NumPy
"""
