import re

_find_words = re.compile(r"[^ \t\n\f\r]+").findall


def words(text: str) -> list[str]:
    """Splits at ASCII whitespace, as the other SDKs do. `str.split` also splits at Unicode's."""
    # Of all whitespace, only the space is printable.
    return text.split() if text.isprintable() else _find_words(text)
