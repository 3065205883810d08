"""Learn from the reference rows how each column is to be encoded."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Literal

import numpy as np

from proxim.data.binary import Binary
from proxim.data.blocks import Block, Categories, CellError, Numbers
from proxim.data.cells import from_cells, kind_of
from proxim.data.coders import (
    Coder,
    Identity,
    Levels,
    Log,
    Nominal,
    Quantity,
    Ranks,
    Scaled,
    parse_number,
    quantity_of,
)
from proxim.data.collection import Collection, Vocabulary
from proxim.data.encoder import Encoder, Group, assemble, binary_codes, naming_cells, plain_rows
from proxim.data.exact import Array, Split
from proxim.data.grid import Grid
from proxim.data.layout import Layout
from proxim.data.names import as_list, by_position, is_by_name, locate, name_at, show
from proxim.data.rows import Rows
from proxim.data.sparse import SparseCoder
from proxim.data.table import Table
from proxim.errors import InputError, suggestion

Needs = Literal["numbers", "binary", "categories", "mixed"]

TYPES = ("numeric", "date", "log", "nominal", "ordinal", "presence", "binary", "ignore")
_PLAIN_GROUPS = {"numbers": [Group(None, "numeric", Quantity())], "binary": [Group(None, "binary", Binary())]}
# What a data frame's own CSV reader leaves as text: dates, prices, percentages and numbers with commas.
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")
_AMOUNT = re.compile(r"-?[$£€¥] ?\d[\d.,]*|-?\d[\d.,]* ?[%$£€¥]|-?[\d.]*\d,\d+(,\d{3})*(\.\d+)?")
_USE_GOWER = (
    "is not a number. Use measure='gower' for mixed columns, give the column a type with `types` "
    "(its ordered levels, or 'ignore'), or make it the labels with `id`."
)

# What the user declared for a column: None, a type's name or a tuple of levels; and its codes if it is binary.
Plan = tuple[Any, Binary | None]
# The positions of each plan's columns. None stands for all, as hashed sparse rows can have billions.
Plans = dict[Plan, Array | None]


def learn(
    table: Table, needs: Needs, *, types: Any = None, present: Any = None, absent: Any = None
) -> tuple[Encoder, Rows]:
    """Learn an encoder from the reference rows, and return it with those rows encoded.

    `needs` says what the measure takes:

    - "numbers": floats, unchecked for NaN and infinity. Dates and durations count in seconds.
    - "binary": booleans, or float32 where there are gaps.
    - "categories": floats that are equal exactly where the values are.
    - "mixed": float64 such that a column's Gower term is min(|x - y|, 1).
    """
    cells = table.cells
    declares = types is not None or present is not None or absent is not None
    if not declares and table.id_column is None and (rows := plain_rows(table, needs, table.columns)) is not None:
        layout = Layout(table.columns, cells.shape[1], table.columns)
        return Encoder(needs, layout, _PLAIN_GROUPS[needs], plain=True), rows
    if isinstance(cells, Collection):
        if declares or needs == "mixed":
            raise InputError("Texts and sets have no column types or codes. Use a measure such as cosine or jaccard.")
        vocabulary, matrix = Vocabulary.learn(cells, needs)
        layout = Layout(vocabulary.items, len(vocabulary.items), vocabulary.items)
        return Encoder(needs, layout, [], vocabulary), Rows(matrix, table.labels, vocabulary.items)
    table, layout, declared = _measured(table, types)
    plans = _plans(layout, declared, needs, present, absent)
    if isinstance(table.cells, Grid):
        if len(table) > 1:  # One row of a pair may well lack a code.
            _refuse_stray_codes(table, plans)
        return _learn_dense(table, layout, plans, needs)
    return _learn_sparse(table, layout, plans, needs)


def _measured(table: Table, types: Any) -> tuple[Table, Layout, dict[int, Any]]:
    """Leave out the ignored columns. Return the rest, their layout and their declared types by position."""
    if types is not None and not hasattr(types, "items"):
        raise InputError(f"types maps column names to types, as in {{'size': 'ordinal'}}; it cannot be {show(types)}.")
    types = {} if types is None else {name: _checked_type(name, declared) for name, declared in types.items()}
    ignored_rows = []
    if table.upright is not None and types:
        found = dict(zip(types, locate(types, table.upright.names), strict=True))
        ignored_rows = [name for name, at in found.items() if at >= 0 and types[name] == "ignore"]
        types = {name: declared for name, declared in types.items() if name not in ignored_rows}
        table = table.upright.without(ignored_rows).transpose() if ignored_rows else table
    declared = by_position(types, table.names, "types", table.id_column) if types else {}
    id_position = None if table.with_id is None else table.with_id.names.index(table.id_column)
    names, full_width, kept = table.columns, table.shape[1], None
    if ignored := [position for position, name in declared.items() if name == "ignore"]:
        kept = np.delete(np.arange(full_width), ignored)
        if not len(kept):
            raise InputError("Every column has the type 'ignore', which leaves nothing to measure.")
        declared = {int(np.searchsorted(kept, at)): name for at, name in declared.items() if name != "ignore"}
        table = table.select(kept)
    return table, Layout(names, full_width, table.columns, kept, table.id_column, id_position, ignored_rows), declared


def _checked_type(name: Any, declared: Any) -> Any:
    if isinstance(declared, str) and declared.strip().lower() in TYPES:
        return declared.strip().lower()
    if isinstance(declared, str | Set | Mapping) or not isinstance(declared, Iterable):
        raise InputError(
            f"Column {show(name)} has the unknown type {show(declared)}. The types are {', '.join(TYPES)}, "
            f"or a list of ordered levels.{suggestion(declared, TYPES)}"
        )
    column = from_cells(as_list(declared)).categories()
    if column.origin == "unreadable" or not 0 < len(column.levels) == len(column.codes):
        raise InputError(f"The levels of column {show(name)} must list each value once, lowest first, without gaps.")
    return tuple(column.cells()[:, 0])


def _plans(layout: Layout, declared: dict[int, Any], needs: Needs, present: Any, absent: Any) -> Plans:
    """Group the columns by what was declared for them."""
    coded = [slot for slot, name in declared.items() if name in ("presence", "binary")]
    if (present is not None or absent is not None) and needs != "binary" and not coded:
        raise InputError("present and absent need a binary measure, or columns with the type 'presence' in `types`.")
    codes = [_codes(layout, "present", present), _codes(layout, "absent", absent)]
    uniform = not any(isinstance(code, list) for code in codes)
    if uniform and not declared:
        return {(None, Binary(*codes) if needs == "binary" else None): None}
    singled_out = declared if uniform or needs != "binary" else range(layout.width)
    slots: dict[tuple[Any, ...], Any] = defaultdict(list)
    for slot in sorted(singled_out):
        slots[declared.get(slot), *(code[slot] if isinstance(code, list) else code for code in codes)].append(slot)
    if len(singled_out) < layout.width:
        slots[None, *(codes if uniform else (None, None))] = np.delete(np.arange(layout.width), list(declared))
    plans: dict[Plan, Any] = {}
    for (name, *pair), group in slots.items():
        plan = (name, Binary(*pair) if needs == "binary" or name in ("presence", "binary") else None)
        plans[plan] = np.union1d(plans[plan], group) if plan in plans else np.asarray(group)
    return plans


def _codes(layout: Layout, what: str, option: Any) -> Any:
    """Return one code for all columns, or a list with a code or None for each."""
    if isinstance(option, str | bytes) or not (is_by_name(option) or isinstance(option, Iterable)):
        return option
    codes = as_list(layout.line_up(option, what, None))
    if any(kind_of(code_type) == "unreadable" for code_type in set(map(type, codes))):
        raise InputError(f"{what} takes one code, or one code for each column, not {show(option)}.")
    return codes


def _refuse_stray_codes(table: Table, plans: Plans) -> None:
    blocks: dict[Binary, list[Block]] = defaultdict(list)
    for (_, binary), planned in plans.items():
        if binary is not None and binary.lone_code is not None:
            blocks[binary] += [block for _, block in _blocks(table, planned, one_by_one=False) if _is_readable(block)]
    for binary, its_blocks in blocks.items():
        binary.refuse_stray_code(its_blocks)


def _is_readable(block: Block) -> bool:
    return not isinstance(block, Categories) or block.origin != "unreadable"


def _learn_sparse(table: Table, layout: Layout, plans: Plans, needs: Needs) -> tuple[Encoder, Rows]:
    groups = []
    for (declared, binary), slots in plans.items():
        if slots is not None and binary is None and declared not in (None, "numeric"):
            raise InputError(
                f"Column {name_at(table.columns, slots[0])} cannot have the type {show(declared)} in a sparse matrix, "
                "where zeros must stay zeros. Pass a dense array."
            )
        name = "numeric" if binary is None else "presence" if declared == "presence" else "binary"
        groups.append(Group(None if len(plans) == 1 else slots, name, binary or Quantity()))
    coder = SparseCoder(binary_codes(groups))
    matrix = coder.encode(table.cells, table.labels, table.columns)
    if needs == "mixed":
        coder, matrix = coder.with_ranges(matrix, table.labels, table.columns)
    return Encoder(needs, layout, groups, coder), Rows(matrix, table.labels, table.columns)


def _learn_dense(table: Table, layout: Layout, plans: Plans, needs: Needs) -> tuple[Encoder, Rows]:
    groups, pieces = [], []
    for (declared, binary), planned in plans.items():
        for slots, block in _blocks(table, planned, one_by_one=declared == "ordinal"):
            with naming_cells(table, slots, block):
                if binary is not None:
                    name = "presence" if declared == "presence" else "binary"
                    learnt: tuple[str, Coder, Split | None] = (name, binary, None)
                else:
                    learnt = _learn_block(block, declared, needs)
                name, coder, encoded = learnt
                pieces.append((slots, encoded or coder(block, {})))
            groups.append(Group(slots, name, coder))
    values, remainder = assemble(pieces, table.shape, needs)
    return Encoder(needs, layout, groups), Rows(
        values, table.labels, table.columns, remainder, table.upright is not None
    )


def _blocks(table: Table, planned: Array | None, *, one_by_one: bool) -> Iterator[tuple[Array, Block]]:
    slots = np.arange(table.shape[1]) if planned is None else planned
    for chosen in slots[:, None] if one_by_one else [slots]:
        for within, block in table.cells.parts(chosen):
            yield chosen[within], block


def _learn_block(block: Block, declared: Any, needs: Needs) -> tuple[str, Coder, Split | None]:
    """Return a block's type and coder, and the encoded block where learning has already produced it."""
    scaled = needs == "mixed"
    if declared in (None, "ordinal") and isinstance(block, Categories) and block.origin == "ordered":
        declared = block.levels
    if not isinstance(declared, str | None):
        return "ordinal", Levels(declared, max(len(declared) - 1, 1) if scaled else 1), None
    if needs == "categories" and isinstance(block, Numbers) and quantity_of(block) == "number":
        encoded = block.floats()
        if encoded[1] is None:
            return "nominal", Identity(), encoded
    if declared is None and isinstance(block, Categories) and needs != "categories":
        declared = _type_of_categories(block, needs)
    if declared == "nominal" and needs == "numbers":
        raise CellError(~block.missing(), "is in a nominal column, which has no arithmetic. Use measure='gower'.")
    if declared == "nominal" or needs == "categories":
        categories = block.categories()
        coder = Nominal(categories.levels)
        return "nominal", coder, coder(categories, {})
    if declared is None and scaled and isinstance(block, Numbers) and block.values.dtype == bool:
        return "binary", Binary(), None
    return _learn_quantity(block, declared, scaled)


def _learn_quantity(block: Block, declared: str | None, scaled: bool) -> tuple[str, Coder, Split | None]:
    source = Quantity(quantity_of(block) if isinstance(block, Numbers) else "date" if declared == "date" else "number")
    if declared == "ordinal":
        if isinstance(block, Categories):
            words = [isinstance(level, str) and parse_number(level) is None for level in block.levels]
            block.refuse(words, "is text, which has no order of its own. List the column's levels in `types`.")
        return "ordinal", Ranks.learn(source, block, scaled=scaled), None
    name = "log" if declared == "log" else "numeric" if source.kind == "number" else "date"
    if scaled:
        coder, values = Scaled.learn(source, block, log=declared == "log")
        return name, coder, (values, None)
    return name, Log(source) if declared == "log" else source, None


def _type_of_categories(block: Categories, needs: Needs) -> str:
    """Take text as nominal, unless it is ISO dates, or looks like a column of numbers or dates that went wrong."""
    if block.origin == "cells" and len(block.levels) and all(map(_is_iso_date, block.levels)):
        return "date"
    if needs == "numbers":
        block.refuse([not (_is_quantity(level) or isinstance(level, bool)) for level in block.levels], _USE_GOWER)
        block.refuse([isinstance(level, str) for level in block.levels], "is text. Declare it 'numeric' in `types`.")
        if block.origin != "cells":
            block.refuse([True] * len(block.levels), "is a category. Declare it 'numeric' in `types`, or use gower.")
        return "numeric"
    sample = block.levels[:: len(block.levels) // 32 + 1]
    if block.origin != "cells" or not any(map(_is_quantity, sample)):
        return "nominal"
    numeric = np.array([_is_quantity(level) for level in block.levels])
    text = np.array([isinstance(level, str) for level in block.levels])
    counts = np.bincount(block.codes[block.codes >= 0], minlength=len(numeric))
    if 2 * counts[numeric].sum() > counts.sum() or 2 * counts[numeric & ~text].sum() >= counts.sum():
        remedy = "Mend it, or declare the column 'nominal' or 'numeric' in `types`."
        block.refuse(~numeric, f"is among values that are mostly numbers or dates. {remedy}")
        # Text of digits alone is taken as a code, such as a postcode.
        odd = [not level.strip().isdigit() for level in block.levels] if text.all() else text | ~text.any()
        block.refuse(odd, f"is in a column that could hold numbers or categories. {remedy}")
    return "nominal"


def _is_quantity(cell: Any) -> bool:
    if isinstance(cell, str):
        return parse_number(cell) is not None or _AMOUNT.fullmatch(cell) is not None or _is_iso_date(cell)
    return kind_of(type(cell)) in ("number", "date", "duration")


def _is_iso_date(cell: Any) -> bool:
    return isinstance(cell, str) and _ISO_DATE.fullmatch(cell) is not None
