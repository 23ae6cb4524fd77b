"""Tables that a script keeps up to date in a Markdown page."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def wants_writing(description: str) -> bool:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--write", action="store_true", help="also put the tables into the page")
    return parser.parse_args().write


def row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are aligned to the left, and the others to the right."""
    rule = ["---" if column < left else "---:" for column in range(len(header))]
    return "\n".join(map(row, [header, rule, *rows]))


def write_section(page: Path, name: str, section: str) -> None:
    """Replace what the page has between `<!-- counted: NAME -->` and `<!-- end counted -->`."""
    text = page.read_text(encoding="utf-8")
    place = re.search(rf"<!-- counted: {name} -->(.*?)<!-- end counted -->", text, re.DOTALL)
    if place is None:
        raise SystemExit(f"{page} has no place for the table {name}.")
    page.write_text(f"{text[: place.start(1)]}\n\n{section}\n\n{text[place.end(1) :]}", encoding="utf-8")


def publish(page: str, sections: dict[str, str], write: bool) -> None:
    """Print the sections. With `write`, also put them into a page of this folder."""
    print("\n\n".join(sections.values()))
    if write:
        for name, section in sections.items():
            write_section(ROOT / "benchmarks" / page, name, section)
