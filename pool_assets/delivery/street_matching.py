"""Whether two written streets are the same, or so nearly that one may be a slip for the other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from rapidfuzz import process
from rapidfuzz.distance import OSA

from pool_assets.addresses.normalising import street_words
from pool_assets.addresses.spellings import DIRECTIONS, NUMBER_WORDS, STREET_TYPES, STREET_WORDS
from pool_assets.addresses.text import ends_street

MOST_EDITS = 2
# Names shorter than these allow no wrong letter, and only one.
_ONE_EDIT_LETTERS, _TWO_EDIT_LETTERS = 3, 10
# A name this long may be both misspelt and of the wrong type.
_DISTINCTIVE_LETTERS = 7
_NUMBERED_ROAD = re.compile(r"\b(?:(?:county|farm|township) )?(?:road|highway) (?=\d)")
# What people leave out or shorten: "Dr" Martin Luther King, "The" Oaks, "Mt" for Mountain.
_TITLE = re.compile(r"^(?:the|drive|rev|reverend) (?=\S+ \S)")
_SHORTENED = {"mountain": "mount", "camino": "cam"}
# Words that normalising replaces, so that a slip in them would leave no likeness.
_RESPELT = {
    **{word: str(number) for word, number in NUMBER_WORDS.items() if word.endswith(("th", "d"))},
    "first": "1",
    **{word: STREET_WORDS.get(word, word) for word in STREET_TYPES if ends_street(word)},
}
_RESPELLINGS = [word for word in _RESPELT if len(word) > 2]


@dataclass(frozen=True, slots=True)
class Name:
    """A street without its type. `fixed` is the numbers and lone letters, which allow no slip."""

    text: str
    kind: str
    fixed: tuple[str, ...]

    def is_near(self, other: Name, edits: int) -> bool:
        if not edits:
            return True
        letters = max(len(self.text), len(other.text))
        same_kind = self.kind == other.kind or not (self.kind and other.kind)
        least = _TWO_EDIT_LETTERS if edits > 1 else _ONE_EDIT_LETTERS
        if not same_kind and (edits > 1 or letters < _DISTINCTIVE_LETTERS):
            return False
        return letters >= least and self.fixed == other.fixed


@dataclass(frozen=True, slots=True)
class Street:
    """`keys` are the whole street with and without its directions, and `starts` their beginnings.

    Two streets are the same when a key of one starts the other. So "Main" and "Main St Redlands"
    both meet "N Main St", and "Main Ave" does not.
    """

    keys: frozenset[str]
    starts: frozenset[str]
    direction: frozenset[str]
    names: tuple[Name, ...]

    def faces_away(self, other: Street) -> bool:
        return not (self.direction <= other.direction or other.direction <= self.direction)


@lru_cache(maxsize=131_072)
def parse_street(street: str, *, listed: bool) -> Street:
    """A `listed` street was typed by hand, so a town may follow it and any word may be misspelt."""
    return _parse_words(tuple(street_words(street)), listed)


@lru_cache(maxsize=131_072)
def _parse_words(whole: tuple[str, ...], listed: bool) -> Street:
    words, direction = _without_directions(whole)
    forms = {whole, tuple(words)}
    named = {*forms, tuple(_without_directions(_respelt(whole))[0])} if listed else forms
    return Street(
        keys=frozenset("".join(form) for form in forms if form),
        starts=frozenset(start for form in forms for start in accumulate(form)),
        direction=frozenset(direction),
        names=tuple({name for form in named for name in _names(form, listed)}),
    )


def _without_directions(words: Sequence[str]) -> tuple[list[str], str]:
    words, direction = list(words), ""

    def has_name(rest: list[str]) -> bool:  # in "North St" and "Avenue E" the direction is the name
        return len(rest) > 1 or (len(rest) == 1 and not ends_street(rest[0]))

    # The "West" of "Main St Key West" is not the street's.
    while has_name(words[:-1]) and words[-1] in DIRECTIONS:
        before = words[-2]
        if not (len(words) == 2 or ends_street(before) or before.isdigit() or before in DIRECTIONS):
            break
        direction += DIRECTIONS[words.pop()]
    while has_name(words[1:]) and words[0] in DIRECTIONS:
        direction += DIRECTIONS[words.pop(0)]
    return words, direction


def _respelt(words: Sequence[str]) -> list[str]:
    """With "Fith" as 5, and "Stret" as street."""
    return [word if word in STREET_WORDS or len(word) < 3 else _nearest(word) for word in words]


@lru_cache(maxsize=65_536)
def _nearest(word: str) -> str:
    found = process.extractOne(word, _RESPELLINGS, scorer=OSA.distance, score_cutoff=1)
    return _RESPELT[found[0]] if found else word


def _names(words: Sequence[str], listed: bool) -> list[Name]:
    # A county road is often called a highway.
    text = _NUMBERED_ROAD.sub("route ", _TITLE.sub("", " ".join(words)))
    words = [_SHORTENED.get(word, word) for word in text.split()]
    ends = [end for end in range(1, len(words)) if words[end] in STREET_TYPES]
    closing = [end for end in ends if ends_street(words[end])]
    cuts = [(words[:end], words[end]) for end in closing or ends[-1:] if end == len(words) - 1]
    if listed:
        cuts += [(words[:end], words[end]) for end in closing[:1] or ends]
    if not closing:
        # With no type to end it, a listed street may run on into its town.
        cuts += [(words[:end], "") for end in range(1 if listed else len(words), len(words) + 1)]
        if len(words) > 1 and ends_street(words[0]):  # Calle Mayor
            cuts.append((words[1:], words[0]))
    return [
        Name("".join(name), kind, tuple(w for w in name if w.isdigit() or _is_initial(w, name)))
        for name, kind in cuts
        if name and not (len(name) < len(words) and ends_street(name[-1]) and len(name) == 1)
    ]


def _is_initial(word: str, name: Sequence[str]) -> bool:
    """The B of "Avenue B", and the East of "E St", but not the O of "O Brien"."""
    return (len(word) == 1 or word in DIRECTIONS) and word == name[-1]
