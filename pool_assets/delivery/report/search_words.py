"""The product's address spellings, in the form that the report's search uses."""

from collections.abc import Iterable
from typing import Any

from pool_assets.addresses import spellings
from pool_assets.addresses.normalising import street_words
from pool_assets.addresses.text import folded_words


def search_words(streets: Iterable[str]) -> dict[str, Any]:
    whole = spellings.STREET_WORDS
    return {
        "wholeWords": whole,
        "numberWords": spellings.NUMBER_WORDS,
        "streetTypes": [whole[word] for word in spellings.CLOSING_TYPES],
        "directions": sorted({whole[word] for word in spellings.DIRECTIONS}),
        "unitWords": spellings.UNIT_WORDS,
        "states": {code.lower(): name for name, code in spellings.STATE_CODES.items()},
        "highways": spellings.HIGHWAYS,
        "streets": [_spelt_out(street) for street in streets],
    }


def _spelt_out(street: str) -> str:
    """`So. 05TH St` is "south 5 street". It is left blank where the page would find the same."""
    words = street_words(street)
    plain = [spellings.STREET_WORDS.get(word, word) for word in folded_words(street)]
    return "" if words == plain else " ".join(words)
