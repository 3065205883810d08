"""Binary answers as people code them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from proxim.data.blocks import Block, CellError, Numbers
from proxim.data.cells import kind_of
from proxim.data.coders import TRUTH, Coder, Unseen, parse_number
from proxim.data.exact import EXACT_INTEGERS, Array, Split
from proxim.data.names import show, show_some
from proxim.errors import InputError, suggestion
from proxim.files.conventions import fold


def _key(value: Any) -> Any:
    """Reduce a cell or a code to what it means, so that " Yes" is "yes" and "1" is 1."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        return value.item() if isinstance(value, np.number | np.bool_) else value
    number = parse_number(value)
    return fold(value) if number is None else number


@dataclass(frozen=True, slots=True)
class Binary(Coder):
    """Gives booleans, or float32 if there are gaps. A code of None was not declared; "" stands for every gap."""

    present: Any = None
    absent: Any = None

    def __post_init__(self) -> None:
        if any(code is not None and kind_of(type(code)) == "gap" for code in (self.present, self.absent)):
            raise InputError("present and absent cannot be a missing value. Fill the gaps with a code first.")
        if self.present is not None and _key(self.present) == _key(self.absent):
            raise InputError(f"present and absent are both {show(self.present)}. They must differ.")

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        answers = self._answers(block)
        # Readers turn a blank cell into a gap, and among tick marks a blank is the other answer.
        if answers.dtype != bool and "" in (_key(self.present), _key(self.absent)):
            answers = np.where(np.isnan(answers), _key(self.present) == "", answers == 1)
        return answers, None

    @property
    def lone_code(self) -> Any:
        """The only declared code, if just one is. Mistyped, it would make every answer the opposite."""
        codes = [code for code in (self.present, self.absent) if code is not None]
        return codes[0] if len(codes) == 1 and _key(codes[0]) != "" else None

    def refuse_stray_code(self, blocks: list[Block]) -> None:
        """Refuse a lone code that none of its columns holds, unless they hold one value and so may be all no."""
        coded = [block for block in blocks if not _is_boolean(block)]
        if not isinstance(_key(self.lone_code), str) and any(isinstance(block, Numbers) for block in coded):
            return  # Among numbers it may well be missing, as absent=0 is from positive counts.
        for block in blocks if _key(self.lone_code) in TRUTH else coded:
            if _is_boolean(block) or (self._answers(block) == (self.absent is None)).any():
                return
        seen: dict[Any, Any] = {}
        for block in (block.categories() for block in coded or blocks):
            seen |= {_key(block.levels[code]): block.levels[code] for code in np.unique(block.codes) if code >= 0}
        seen.pop("", None)
        if len(seen) > 1:
            raise InputError(
                f"`{'present' if self.absent is None else 'absent'}` is {show(self.lone_code)}, which no cell holds. "
                f"Give one of {show_some(seen.values())}.{suggestion(self.lone_code, seen.values())}"
            )

    def _answers(self, block: Block) -> Array:
        if isinstance(block, Numbers) and _is_boolean(block):
            return _with_gaps(~block.values if self._reverses_booleans() else block.values, block.gaps)
        codes = (_key(self.present), 0 if _key(self.absent) == "" else _key(self.absent))  # Beside blanks, 0 stays no.
        small = not any(isinstance(code, int) and abs(code) >= EXACT_INTEGERS for code in codes)
        if isinstance(block, Numbers) and block.values.dtype.kind in "iuf" and small:
            return self._of_numbers(block, *codes)
        block = block.categories()
        keys = [_key(level) for level in block.levels]
        answers = [np.nan if key == "" else self._answer(key, *codes) for key in keys]
        block.refuse([answer is None for answer in answers], self._complaint())
        values = block.spread([answer or 0 for answer in answers])
        return _with_gaps(values == 1, np.isnan(values))

    def _reverses_booleans(self) -> bool:
        """Codes such as 1/2 or var/yok are about other columns; only truth words apply to booleans."""
        pairs = ((self.present, False), (self.absent, True))
        reverses = [TRUTH.get(_key(code)) is truth for code, truth in pairs if code is not None]
        return bool(reverses) and all(reverses)

    def _of_numbers(self, block: Numbers, present: Any, absent: Any) -> Array:
        def matches(code: Any) -> Array:
            number = TRUTH.get(code, np.nan) if isinstance(code, str) else code
            with np.errstate(over="ignore"):
                return np.asarray(block.values == number)

        if present is None and absent is None:
            present, absent = 1, 0
        answers = ~matches(absent) if present is None else matches(present)
        gaps = block.missing() if block.values.dtype.kind == "f" else block.gaps
        if present is not None and absent is not None:
            valid = answers | matches(absent)
            if gaps is not None:
                valid |= gaps
            if not valid.all():
                raise CellError(~valid, self._complaint())
        return _with_gaps(answers, gaps)

    @staticmethod
    def _answer(key: Any, present: Any, absent: Any) -> bool | None:
        if present is None and absent is None:
            return TRUTH.get(key)
        # A second look lets "yes" stand for Y, true and 1.
        for meaning in (lambda value: value, lambda value: TRUTH.get(value, value)):
            for code, answer in ((present, True), (absent, False)):
                if code is not None and meaning(key) == meaning(code):
                    return answer
        return True if present is None else False if absent is None else None

    def _complaint(self) -> str:
        if self.present is None:
            return (
                "is not 1/0, true/false or yes/no. Make it a gap, give the column the type 'ignore' in `types`, "
                "or declare the codes with `present` and `absent` (absent=0 makes every other value present)."
            )
        return (
            f"is neither present ({show(self.present)}) nor absent ({show(self.absent)}). "
            "Mend it, or declare only one of the two codes to make every other value the opposite."
        )


def _is_boolean(block: Block) -> bool:
    return isinstance(block, Numbers) and block.values.dtype == bool


def _with_gaps(answers: Array, gaps: Array | None) -> Array:
    return answers if gaps is None or not gaps.any() else np.where(gaps, np.float32("nan"), answers)
