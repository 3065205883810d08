"""The rule for a column that is named like an identifier."""

import re

# "id" as a word of its own at either end of the name: set off by punctuation, a space or a change of case.
_ID_WORD = re.compile(r"(?i:(?:^|[\W_])id$|^id[\W_])|[a-z0-9]I[dD]$")


def named_like_id(name: object) -> bool:
    """Tell whether a column's name is like `id`, `ID`, `customer_id`, `customerId`, `Customer ID` or `id_client`."""
    return isinstance(name, str) and _ID_WORD.search(name.strip()) is not None
