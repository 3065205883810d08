"""The error and the warning that users can catch, and the wording that messages share."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that has no right answer. The message names the place, the value and the remedy."""


class UndefinedWarning(UserWarning):
    """Some pairs have no defined value and are NaN. The message counts them and names the cause."""


class MissingExtraError(ImportError):
    """A feature needs an optional library. The message holds the install command."""


def suggestion(name: object, choices: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the choice nearest to a mistyped name, or nothing."""
    from difflib import get_close_matches

    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {str(by_folded[nearest[0]])!r}?" if nearest else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module.partition(".")[0]}. In a copy of the proxim repository, run: pip install ".[{extra}]"'
        ) from error
