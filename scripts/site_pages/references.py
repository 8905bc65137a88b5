"""The references for C++, C and Fortran: the public declarations, with their comments.

They rely on the project's format, in which a declaration at the top starts in the first column.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

_FLAGS = re.MULTILINE | re.DOTALL
# The end of a function's head; its initializers; and a body on that line, in a class, or outside.
_DEFINITION = (
    r"(\)(?: const| noexcept| override)*)(?:\s+: [^;]*?)?"
    r" \{(?:[^\n]*\}$|\n {8}.*?^ {4}\}$|\n {4}\S.*?^\}$)"
)


def cpp(include: Path) -> str:
    page = "# C++\n\n`<sumac/sumac.hpp>` includes all that needs no MPI. Names are in `sumac`.\n"
    for header in [*sorted(include.glob("sumac/*.hpp")), include / "mpi_kt.h"]:
        text = header.read_text()
        for hidden in (
            r"^namespace detail \{$.*?^\}  // namespace detail$",
            r"^(private|protected):$.*?(?=^\};|^public:)",
            r"^(#|namespace |\}  // namespace)[^\n]*$",
            r"^(template <[^\n]*>\n)?class \w+;$",
            r"SUMAC_API |^ *// NOLINT[^\n]*\n|  // NOLINT[^\n]*",
        ):
            text = re.sub(hidden, "", text, flags=_FLAGS)
        text = re.sub(_DEFINITION, r"\1;", text, flags=_FLAGS)
        parts = re.split(r"\n{2,}(?=[^\s}])(?!public:)", re.sub(r"\n+(?=\n\};)", "", text.strip()))
        if ";" in re.sub(r"//.*", "", text):
            page += f"\n## {header.name}\n" + "".join(map(_cpp_entry, parts))
    return page


def _cpp_entry(part: str) -> str:
    comment = re.match(r"(///? [^\n]*(\n|$))*", part)
    assert comment
    code = part[comment.end() :]
    name = re.search(r"^(?:class|struct|enum class) (\w+)[^;\n]*\{", code, re.MULTILINE)
    heading = f"\n### {name[1]}\n" if name else ""
    return heading + _entry(re.sub(r"^///? ", "", comment[0], flags=re.MULTILINE), code, "cpp")


def c(include: Path) -> str:
    page = "# C\n"
    for header in sorted(include.glob("*.h")):
        text = re.sub(r'^(#[^\n]*|extern "C" \{|\})\n', "", header.read_text(), flags=re.MULTILINE)
        for part in re.split(r"\n{2,}(?=\S)|\n(?=/\*\*)", text.strip()):
            if section := re.fullmatch(r"/\* ([^\n.]*) \*/", part):
                page += f"\n## {section[1]}\n"
                continue
            comment = re.match(r"(?:/\*\*? (.*?) \*/\n?)?", part, re.DOTALL)
            assert comment
            code = part[comment.end() :]
            if name := re.search(r"sumac_\w+(?=[(;]| \{)", code):
                page += f"\n### {name[0]}\n"
            page += _entry(re.sub(r"\n \* ?", "\n", comment[1] or ""), code, "c")
    return page


def fortran(folder: Path) -> str:
    text = "".join(file.read_text() for file in sorted(folder.glob("sumac*.[fi]*")))
    generic_of = {
        specific: generic
        for generic, specifics in re.findall(r"interface (\w+)\n *module procedure (.*)", text)
        for specific in specifics.split(", ")
    }
    entries = defaultdict(list)
    procedure = r"((?:^ *!> [^\n]*\n)+)( *[^\n!]*(?:subroutine|function) (\w+)\(.*?)\n\n"
    for comment, head, specific in re.findall(procedure, text, _FLAGS):
        name = generic_of.get(specific, specific)
        if name.startswith("sumac_"):
            lines = textwrap.dedent(head).replace(specific, name, 1).splitlines()
            code = "\n".join(line for line in lines if "::" not in line or "intent" in line)
            code = re.sub(r"\n.*:: (stat|errmsg)$", "", code, flags=re.MULTILINE)
            prose = re.sub(r"^ *!> ", "", comment, flags=re.MULTILINE)
            entries[name].append(_entry(prose, code.replace("VALUE_TYPE", "T"), "fortran"))
    if bare := set(re.findall(r"(?:subroutine|function|interface) (sumac_\w+)", text)) - {*entries}:
        raise ValueError(f"these have no `!>` comment: {sorted(bare)}")
    constants = re.findall(r"integer, parameter, public :: ((?:[^\n]*&\n)*[^\n]*)", text)
    return (
        "# Fortran\n\nAll of this comes with `use sumac`, but communicators need `use sumac_mpi` "
        "too. `wp` is `real32` or `real64`, and `T` is "
        "one of those reals or an integer of 32 or 64 bits. `stat` and `errmsg` are optional, and "
        "work as those of `allocate` do.\n\n## Constants\n\n"
        + "".join(
            "- " + ", ".join(f"`{name}`" for name in re.findall(r"sumac_\w+", line)) + "\n"
            for line in constants
        )
        + "".join(f"\n## {name}\n" + "".join(entries[name]) for name in sorted(entries))
    )


def _entry(prose: str, code: str, language: str) -> str:
    return f"\n{prose}\n" + (f"\n```{language}\n{code.strip()}\n```\n" if code.strip() else "")
