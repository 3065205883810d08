"""The cases of tests/oracle as calls."""

import json
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent / "oracle"
CASES = json.loads((FOLDER / "cases.json").read_text())
CASES = CASES["cases"] if isinstance(CASES, dict) else CASES

TYPES = {
    "interval": "numeric",
    "nominal": "nominal",
    "symm": "nominal",
    "asymm": "presence",
    "ordratio": "ordinal",
    "logratio": "log",
}


def table(name):
    return pd.read_csv(FOLDER / name, index_col=0)


def options_of(case):
    options = dict(case["params"])
    levels = options.pop("levels", {})
    options.pop("fit_on", None)
    if options.pop("axis", None):
        options["between"] = "columns"
    if "missing" in options:
        options["missing"] = "skip"
    if "p" in options:
        options["p"] = float(options["p"])
    if "column_types" in case:
        options["types"] = {name: levels.get(name) or TYPES[kind] for name, kind in case["column_types"].items()}
    return {"measure": case["measure"], **options}
