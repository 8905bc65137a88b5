"""Writes as loops what PyFR's templates write out for every point of an element.

At high orders that is 100,000 terms, on which a compiler spends minutes.
"""

import re

import numpy as np

_MAX_PERIOD = 8
_SUBSCRIPT = re.compile(r"(?<=\[)(\d+)(?=\])")
_TERM = r"\([\w\[\]]+\)\*\([\w\[\]]+\)"
_LONG_SUM = re.compile(rf"\({_TERM}(?: \+ {_TERM}){{100,}}\)")
_ASSIGNMENT = r"\s*\w+(?:\[\d+\])+ [-+*]?= [^;{}#]*;"
_LONG_RUN = re.compile(rf"(?<=[;{{}}])(?:{_ASSIGNMENT}){{100,}}")


def rolled(body: str) -> str:
    """Its long sums of products must be of reals. Everything keeps its order."""
    return _LONG_RUN.sub(_run, _LONG_SUM.sub(_sum, body))


def _sum(found: re.Match[str]) -> str:
    loop = _as_loop([f"hoisted_sum += {term};" for term in found[0][1:-1].split(" + ")], "term")
    return f"(({{ fpdtype_t hoisted_sum = 0; {loop} hoisted_sum; }}))" if loop else found[0]


def _run(found: re.Match[str]) -> str:
    statements = [f"{one.strip()};" for one in found[0].split(";")[:-1]]
    for period in (n for n in range(1, _MAX_PERIOD + 1) if len(statements) % n == 0):
        turns = [" ".join(statements[i : i + period]) for i in range(0, len(statements), period)]
        if loop := _as_loop(turns, "turn"):
            return loop
    return found[0]


def _as_loop(turns: list[str], noun: str) -> str | None:
    """If they differ only in subscripts, and each of those moves by the same from turn to turn."""
    pieces = [_SUBSCRIPT.split(turn) for turn in turns]
    text, counter = pieces[0], f"hoisted_{noun}"
    if any(one[::2] != text[::2] for one in pieces):
        return None
    steps = np.diff(np.array([one[1::2] for one in pieces], int), axis=0)
    if (steps != steps[0]).any():
        return None
    text[1::2] = [
        f"{first} + {step}*{counter}" if step else first
        for first, step in zip(text[1::2], steps[0], strict=True)
    ]
    return f"for (int {counter} = 0; {counter} < {len(turns)}; ++{counter}) {{ {''.join(text)} }}"
