"""Tables that a script keeps up to date in a page of this folder."""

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


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(page: str, sections: dict[str, str], write: bool) -> None:
    """Print the sections. With `write`, each replaces what follows `<!-- counted: NAME -->` in the page."""
    print("\n\n".join(sections.values()))
    if not write:
        return
    path = ROOT / "benchmarks" / page
    text = path.read_text(encoding="utf-8")
    for name, section in sections.items():
        place = re.search(rf"<!-- counted: {name} -->(.*?)<!-- end counted -->", text, re.DOTALL)
        if place is None:
            raise SystemExit(f"{path} has no place for the table {name}.")
        text = f"{text[: place.start(1)]}\n\n{section}\n\n{text[place.end(1) :]}"
    path.write_text(text, encoding="utf-8")
