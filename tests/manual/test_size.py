"""The manual stays short enough to read. To add to it, cut or merge elsewhere."""

from pathlib import Path

PAGES = sorted((Path(__file__).parents[2] / "docs").rglob("*.md"))


def test_the_manual_has_about_20_pages():
    assert 0 < len(PAGES) <= 24


def test_the_manual_has_about_22000_words():
    words = {page.name: len(page.read_text("utf-8").split()) for page in PAGES}  # As `wc -w` counts them.
    assert sum(words.values()) <= 24_000, words
