"""Formulas and loops to machine code. The only package that imports llvmlite.

target      what the processor offers
values      typed numbers, vectors and pointers whose operators write instructions
function    loops, branches and variables as `with` blocks; a kernel's named arguments
compiler    the finished text to a callable, and the cache of those
elementary  vector log, exp, atan and sin
tabled      quicker powers and logarithms, from tables
bytedot     dot products of bytes
emit        an expression graph to instructions
transpose   the one data movement that kernels share
"""
