"""Fails if a page of the manual links to a file or a heading that does not exist."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from markdown import markdown  # type: ignore[import-untyped]


@cache
def rendered(page: Path) -> ElementTree.Element:
    html = markdown(page.read_text(encoding="utf-8"), extensions=["fenced_code", "tables"])
    try:
        return ElementTree.fromstring(f"<body>{html}</body>")
    except ElementTree.ParseError as error:
        sys.exit(f"{page}: has an open HTML tag, which a browser would hide: {error}")


def anchors(page: Path) -> Iterator[str]:
    """Names each heading as GitHub does."""
    seen: Counter[str] = Counter()
    for element in rendered(page).iter():
        if re.fullmatch("h[1-6]", element.tag):
            name = re.sub(r"[^\w -]", "", "".join(element.itertext())).lower().replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def problems(root: Path) -> Iterator[str]:
    for page in [root / "README.md", root / "CHANGELOG.md", *sorted(root.glob("docs/*.md"))]:
        for element in rendered(page).iter():
            link = element.get("href") or element.get("src") or ""
            url = urlsplit(link)
            if url.scheme or url.netloc:
                continue
            file = page.parent / unquote(url.path) if url.path else page
            if not file.exists():
                yield f"{page}: {link} names no file"
            elif file.suffix == ".md" and unquote(url.fragment) not in ("", *anchors(file)):
                yield f"{page}: {link} names no heading"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or None)
