"""How people write names, identifiers, gaps and totals, in files and in data frames alike."""

import re
import unicodedata

# Whether I is the capital of i or of the Turkish dotless i depends on the language, so all four fold to one letter.
TURKISH_I = {"i\N{COMBINING DOT ABOVE}": "i", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
# Letter case matters here: Na is an element, and Nan and Null are names.
GAPS = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"}
    | {"\\N", *_SPREADSHEET_ERRORS}
)
# These can be real categories, so they are gaps only among numbers, dates or yes and no.
GAPS_AMONG_VALUES = GAPS | {".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "Na", "Nan", "Null", "None", "none", "NONE"}

# "id" as a word of its own at either end of the name: set off by punctuation, a space or a change of case.
_ID_WORD = re.compile(r"(?i:(?:^|[\W_])id$|^id[\W_])|[^\WA-Z_]I[dD]$")
_TOTAL = re.compile(
    r"((grand|sub) ?)?totals?|sum|average|mean"
    r"|totale|totaal|summe|gesamt|somme|suma|(genel )?toplam|итого|合计|合計|합계"
)


def fold(text: str) -> str:
    """Return what is left of a name or category without its letter case, stray spaces and Unicode form."""
    folded = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    for letter, plain in TURKISH_I.items():
        folded = folded.replace(letter, plain)
    return folded


def is_id_name(name: object) -> bool:
    """Tell `id`, `customer_id`, `customerId`, `Customer ID` and `id_client` from `paid`."""
    return isinstance(name, str) and "id" in name.lower() and _ID_WORD.search(name.strip()) is not None


def is_total_label(label: str) -> bool:
    """Tell whether a row's label says that it sums up the other rows."""
    return _TOTAL.fullmatch(fold(label).rstrip(" :")) is not None
