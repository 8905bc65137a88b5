"""MkDocs's hooks: they add the checkout's own pages, the references, and each linked source.

Pages keep the links that work in the checkout, and the site gets its own in their place.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

import references
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
OWN_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
}
LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+(?=(#[^)]*)?\))")


def on_files(files: Any, config: Any) -> None:
    def add(page: str, text: str) -> None:
        files.append(File.generated(config, page, content=text))

    for path, page in OWN_PAGES.items():
        add(page, (ROOT / path).read_text())
    linked = {
        _target_of(link[0], file.src_uri)
        for file in files.documentation_pages()
        for link in LINK.finditer(file.content_string)
    }
    for path in sorted(linked):
        if _page_of(path).startswith("source/") and (ROOT / path).exists():
            add(_page_of(path), _listing(path))
    add("reference/cpp.md", references.cpp(ROOT / "include"))
    add("reference/c.md", references.c(ROOT / "include/sumac"))
    add("reference/fortran.md", references.fortran(ROOT / "bindings/fortran"))
    add("reference/python.md", "# Python\n\n::: sumac\n\n## sumac.gimmik\n\n::: sumac.gimmik\n")


def on_page_markdown(markdown: str, page: Any, **_: object) -> str:
    here = page.file.src_uri
    if here.startswith(("source/", "reference/")):
        return markdown
    return LINK.sub(lambda link: _page_of(_target_of(link[0], here)), markdown)


def _target_of(link: str, page: str) -> str:
    """As a path in the checkout."""
    return posixpath.normpath(link if page in OWN_PAGES.values() else f"docs/{link}")


def _page_of(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OWN_PAGES.get(path, f"source/{path.lstrip('.')}.md")


def _listing(path: str) -> str:
    whole = ROOT / path
    text = f"---\nsearch: {{exclude: true}}\n---\n# {path}\n"
    for file in sorted(whole.iterdir()) if whole.is_dir() else [whole]:
        if file.is_file():
            kind = {".cu": "cuda", ".txt": "cmake", "": "text"}.get(file.suffix, file.suffix[1:])
            heading = f"\n## {file.name}\n" if whole.is_dir() else ""
            text += f"{heading}\n````{kind}\n{file.read_text()}````\n"
    return text
