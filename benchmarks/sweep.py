"""Look for slow paths: time measures x verbs x inputs x options x shapes against plain Manhattan on the same shape.

Every measure is tried with each verb and each option; then seeded random combinations of everything follow.
"""

import argparse
import random
import re
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import proxim
from proxim.catalogue import all_measures, find

SHAPES = {  # queries, reference rows, columns
    "large": (701, 1303, 67),
    "tiny": (19, 23, 7),
    "tall": (37, 60_011, 9),
    "wide": (41, 53, 9_001),
}
PARAMETERS = {
    "minkowski": {"p": 2.3},
    "power": {"p": 3, "r": 2},
    "haversine": {"unit": "degrees"},
    "aitchison": {"pseudocount": 1},
}
VERBS = ("matrix", "neighbors", "pairs", "paired")
INPUTS = ("array", "pandas", "polars", "sparse", "file")
OPTIONS = ("plain", "weights", "gaps", "standardize", "float32", "columns")


class Case(NamedTuple):
    measure: str = "manhattan"
    verb: str = "matrix"
    input: str = "array"
    option: str = "plain"
    shape: str = "large"


def values_for(case, count, seed):
    generator, columns = np.random.default_rng(seed), 2 if case.measure == "haversine" else SHAPES[case.shape][2]
    values = generator.lognormal(size=(count, columns)).clip(max=80)
    if case.input == "sparse":
        values *= generator.random(values.shape) < 0.2
    if find(case.measure).needs in ("binary", "categories"):
        values = values > 1
    if case.option == "gaps":
        values = np.where(generator.random(values.shape) < 0.05, np.nan, values)
    return values.astype("float32") if case.option == "float32" else values.T if case.option == "columns" else values


def opener(case, values, path):
    """A function that gives the table; only a file is opened inside the timing."""
    if case.input == "file":
        pl.DataFrame(values, orient="row").write_csv(path)
        return lambda: proxim.read_table(path)
    wrap = {"pandas": pd.DataFrame, "polars": lambda rows: pl.DataFrame(rows, orient="row"), "sparse": sparse.csr_array}
    table = wrap.get(case.input, np.ascontiguousarray)(values)
    return lambda: table


def call_for(case, folder):
    queries, count, columns = SHAPES[case.shape]
    kind = find(case.measure).kind
    X = opener(case, values_for(case, count if case.verb == "paired" else queries, 0), folder / "x.csv")
    Y = opener(case, values_for(case, count, 1), folder / "y.csv")
    options = {
        "weights": {"weights": np.linspace(1, 2, columns)},
        "gaps": {"missing": "skip"},
        "standardize": {"standardize": "range"},
        "columns": {"between": "columns"},
    }.get(case.option, {}) | {"measure": case.measure, **PARAMETERS.get(case.measure, {})}
    if case.verb == "pairs":
        nearest = np.nanmedian(proxim.neighbors(X(), Y(), k=3, kind=kind, **options).values)
        options["max_distance" if kind == "distance" else "min_similarity"] = float(nearest)
    verb = getattr(proxim, {"matrix": f"{kind}_matrix", "paired": kind}.get(case.verb, case.verb))
    return lambda: verb(X(), Y(), **options)


@cache
def seconds(case):
    with tempfile.TemporaryDirectory() as folder:
        call, times = call_for(case, Path(folder)), []
        while len(times) < 2 or (len(times) < 6 and min(times) < 0.05):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return min(times)


def cases(extra):
    names, chance = [measure.name for measure in all_measures()], random.Random(0)
    for name in names:
        yield from (Case(name, verb=verb) for verb in VERBS)
        yield from (Case(name, option=option) for option in OPTIONS[1:])
    for _ in range(extra):
        yield Case(*map(chance.choice, (names, VERBS, INPUTS, OPTIONS, list(SHAPES))))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression over a case's five words")
    parser.add_argument("--random", type=int, default=300, help="how many random combinations to add")
    parser.add_argument("--worst", type=int, default=40, help="how many cases to print")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    gaps, refused = [], 0
    for case in dict.fromkeys(cases(arguments.random)):
        if re.search(arguments.filter, " ".join(case)):
            try:
                gaps.append((seconds(case) / seconds(Case(verb=case.verb, shape=case.shape)), case))
            except proxim.InputError:
                refused += 1
    print(f"{len(gaps)} cases, median {np.median([gap for gap, _ in gaps]):.1f}x; {refused} more have no meaning\n")
    print("| measure | verb | input | option | shape | time | against Manhattan |\n|---|---|---|---|---|--:|--:|")
    for gap, case in sorted(gaps, reverse=True)[: arguments.worst]:
        print(f"| {' | '.join(case)} | {seconds(case) * 1e3:.1f} ms | {gap:.1f}x |")


if __name__ == "__main__":
    main()
