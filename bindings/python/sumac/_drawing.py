"""A picture of a plan: a box for each kernel, between the arrays that it reads and writes."""

from collections.abc import Sequence
from html import escape

Kernel = tuple[str, list[str], list[str], list[str], int]
"""Its set, its steps, what it reads and writes in main memory, and its bytes for each element."""

_LETTER, _LINE, _ARROW = 8, 18, 36  # pixels, for a monospaced font of 13


def svg_of(kernels: Sequence[Kernel]) -> str:
    titles = [f"{i}: {each[0]}, {each[4]} bytes each" for i, each in enumerate(kernels, 1)]
    left = _width([name for each in kernels for name in each[2]]) + _ARROW
    box = _width(titles + [step for each in kernels for step in each[1]]) + 2 * _LETTER
    width = left + box + _ARROW + _width([name for each in kernels for name in each[3]])
    parts, top = [], 2
    for title, (_, steps, reads, writes, _) in zip(titles, kernels, strict=True):
        height = _LINE * max(len(steps) + 1, len(reads), len(writes)) + 10
        parts.append(
            f'<rect x="{left}" y="{top}" width="{box}" height="{height}" rx="6" fill="#b5443c" '
            'fill-opacity="0.12" stroke="#b5443c"/>'
        )
        parts.append(_text(title, left + _LETTER, top + _LINE, 'font-weight="bold"'))
        for row, step in enumerate(steps, 2):
            parts.append(_text(step, left + _LETTER, top + row * _LINE))
        for row, name in enumerate(reads, 1):
            parts.append(_text(name, left - _ARROW, top + row * _LINE, 'text-anchor="end"'))
            parts.append(_arrow(left - _ARROW, top + row * _LINE))
        for row, name in enumerate(writes, 1):
            parts.append(_text(name, left + box + _ARROW, top + row * _LINE))
            parts.append(_arrow(left + box, top + row * _LINE))
        top += height + 12
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" '
        f'font-family="monospace" font-size="13" fill="currentColor">{"".join(parts)}</svg>'
    )


def _width(texts: Sequence[str]) -> int:
    return _LETTER * max(map(len, texts), default=0)


def _text(text: str, x: int, y: int, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'


def _arrow(x: int, baseline: int) -> str:
    path = f"M{x + 4} {baseline - 4}h{_ARROW - 8}m-5 -4l5 4l-5 4"
    return f'<path d="{path}" fill="none" stroke="currentColor"/>'
