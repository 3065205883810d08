"""What is computed. A measure is one declaration in the file of its family: numbers, counts, binary or mixed.

measure       the declaration, and its two forms as formulas for the engine
registry      names and aliases
parts         pieces that several formulas share
preparation   steps before a formula that need whole tables or sorting: whitening, ranks, coordinates
standardizing SPSS's six ways to put columns or rows on one scale
moments       column statistics that can be gathered piece by piece
"""

from proxim.catalogue import binary, counts, mixed, numbers
from proxim.catalogue.measure import Measure
from proxim.catalogue.registry import all_measures, find

__all__ = ["Measure", "all_measures", "binary", "counts", "find", "mixed", "numbers"]
