"""How a name is matched, whatever its case, script and punctuation."""

import re
import unicodedata


def words_in(text: str) -> list[re.Match[str]]:
    """Runs of letters and digits, with the vowel and tone marks that `\\w` leaves out."""
    spaced = (c if c.isalnum() or unicodedata.category(c)[0] == "M" else " " for c in text)
    return list(re.finditer(r"\S+", "".join(spaced)))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def name_key(name: str) -> str:
    """What is left of a name without its case, punctuation and article: how it is matched."""
    words = (word.group() for word in words_in(folded(name)))
    return re.sub(r"^(?:(?:the|an?) )+", "", " ".join(words))
