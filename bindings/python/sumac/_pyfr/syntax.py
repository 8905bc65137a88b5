"""Just enough of C to see the outline of a kernel's body. In doubt, each answer is the safe one."""

import re
from collections.abc import Iterable

from sumac._pyfr.function import Parameter

_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_GOES_ON = re.compile(r"\s*(?:else\b|(?<=\})\s*[;,])")
_CHANGES = r"[\s)]*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"


def statements(body: str) -> list[str]:
    """Those at its outermost level. With macros in it, the whole is one."""
    if "#" in (plain := _COMMENT.sub(" ", body)):
        return [f"if (1) {{\n{body}\n}} else;"]
    found, start, depth = [], 0, 0
    for sign in re.finditer(r"[(){};]", plain):
        depth += (sign[0] in "({") - (sign[0] in ")}")
        if depth == 0 and sign[0] in ";}" and not _GOES_ON.match(plain, sign.end()):
            found.append(plain[start : sign.end()].strip())
            start = sign.end()
    return found + [rest] if (rest := plain[start:].strip()) else found


def block(statement: str) -> list[str] | None:
    """Its statements, if it is one block."""
    if not statement.startswith("{"):
        return None
    end = _closing(statement)
    return None if statement[end + 1 :].strip("; \n") else statements(statement[1:end])


def condition(statement: str) -> str | None:
    """Of an `if` with a block, and no `else`."""
    if not (head := re.match(r"if\s*(?=\()", statement)):
        return None
    rest = statement[head.end() :]
    end = _closing(rest) + 1
    return None if block(rest[end:].strip()) is None else rest[:end]


def declared(statement: str) -> list[Parameter] | None:
    """The variables that it declares, or None if those are more than numbers and their arrays."""
    head = re.match(r"(?!do\b)(\w+)[\s*]+(?=\w|\(\s*\*)", statement)
    if not head:
        return []
    rest, count = statement[head.end(1) : -1], 1
    while count:
        rest, count = re.subn(r"\([^(){}]*\)|\{[^(){}]*\}", " 0 ", rest)
    pattern = r"\s*([A-Za-z_]\w*)((?:\[\d+\]){0,2})\s*(?:=[\s\S]*)?"
    matches = [found for part in rest.split(",") if (found := re.fullmatch(pattern, part))]
    if head[1] not in ("fpdtype_t", "int") or len(matches) <= rest.count(","):
        return None
    return [
        Parameter(one[1], tuple(map(int, re.findall(r"\d+", one[2]))), True, type=head[1])
        for one in matches
    ]


def words(text: str) -> list[str]:
    return re.findall(r"(?<![\w.])[A-Za-z_]\w*", text)


def may_write(text: str, parameters: Iterable[Parameter]) -> bool:
    for one in parameters:
        value = rf"(?:\[[^\[\]]*\]){{{len(one.dimensions)}}}"
        if re.search(rf"\b{one.name}\b(?:(?!{value})|{value}{_CHANGES})", text) or re.search(
            rf"(?:(?<!&)&|\+\+|--)[\s(]*{one.name}\b", text
        ):
            return True
    return False


def _closing(text: str) -> int:
    """Where the bracket that it starts with ends."""
    depth = 0
    for sign in re.finditer(r"[(){}]", text):
        depth += 1 if sign[0] in "({" else -1
        if depth == 0:
            return sign.start()
    return len(text)
