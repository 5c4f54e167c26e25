"""Dates as people write them, kept as ISO text as precise as it is known: 2026, 2026-05, …"""

import re
from contextlib import suppress
from datetime import datetime

_ISO = {1: "%Y", 2: "%Y-%m", 3: "%Y-%m-%d"}
_WITH_MONTH_NAME = ("%b %Y", "%Y %b", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y")
_IN_NUMBERS = ("%Y", "%Y %m", "%m %Y", "%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y")
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_NOISE = re.compile(
    r"[t ]\d{1,2}:\d\d(?::\d\d.*| ?[ap]m|z)?$|(?<=\d)(?:st|nd|rd|th)\b|\bof\b"
    r"|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)


def parse_date(text: str) -> str:
    """Raises `ValueError`, with advice, for what is no date or could be two."""
    plain = _NOISE.sub("", text.strip().lower())
    plain = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)?$", r"\1 \2 \3", plain)
    plain = re.sub(f"({MONTH_NAME})(?![a-z])", lambda month: month[0][:3], plain)
    parts = re.findall(r"\d+|[^\W\d_]+", plain)
    is_day_first = re.fullmatch(r"\d+\.\d+\.\d+", plain)
    readings = set()
    for layout in (*_WITH_MONTH_NAME, *_IN_NUMBERS):
        with suppress(ValueError):
            moment = datetime.strptime(" ".join(parts), layout)
            if 1900 <= moment.year < 2100 and not (is_day_first and layout.startswith("%m")):
                readings.add(moment.strftime(_ISO[len(parts)]))
    if len(readings) > 1:
        raise ValueError(f"'{text}' could be {' or '.join(sorted(readings))}. Give one of those")
    if not readings:
        raise ValueError(f"'{text}' is not a date. Give one such as 2026-05-31, May 2026 or 2026")
    return readings.pop()
