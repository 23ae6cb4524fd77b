"""Other people's text files, in any common encoding, read in pieces of bounded size."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from distsim.errors import InputError

HEAD_LINES = 1000
HEAD_CHARACTERS = 500_000
LONGEST_LINE = 100_000

_SIGNATURES = {
    b"PK\3\4": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x93NUM": "a NumPy array",
}


@dataclass(frozen=True)
class TextFile:
    name: str
    largest: int  # Bytes, after any unzipping.
    remedy: str  # For a file that is not text.

    @cached_property
    def head(self) -> list[str]:
        """Enough of the first lines to recognise a format by, and few enough to examine quickly."""
        head, room = [], HEAD_CHARACTERS
        for line in islice(self.lines(), HEAD_LINES):
            head.append(line)
            if (room := room - len(line)) < 0:
                break
        return head

    def lines(self, skipped: int = 0) -> Iterator[str]:
        return chain.from_iterable(
            io.StringIO(piece).readlines()[max(skipped - before, 0) :]
            for before, piece in self._pieces()
            if before + piece.count("\n") > skipped
        )

    def lines_at(self, numbers: Iterable[int]) -> Iterator[str]:
        """The lines of those numbers, which rise, in one pass."""
        pieces, before, after = self._pieces(), 0, 0
        lines: list[str] = []
        for number in numbers:
            while number > after:
                before, piece = next(pieces, (number - 1, "\n"))  # The file may have been cut since.
                after = before + piece.count("\n")
                lines = piece.split("\n") if number <= after else []
            yield lines[number - before - 1]

    def count_lines(self) -> int:
        return sum(piece.count("\n") for _, piece in self._pieces())

    def starting_with(self, pattern: str) -> Iterator[tuple[int, str]]:
        """The number and text of each line that starts with `pattern`, in any case, after any indent."""
        wanted = re.compile(rf"\n[ \t]*((?i:{pattern}).*)")
        for number, piece in self._pieces():
            text, counted = "\n" + piece, 0
            for match in wanted.finditer(text):
                number += text.count("\n", counted, match.end())
                counted = match.end()
                yield number, match[1].strip()

    def _pieces(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of lines before it."""
        before = size = 0
        for piece in self._read():
            size += len(piece)
            if size > self.largest:
                raise _too_large(self.name, self.largest)
            if "\0" in piece:
                line = before + 1 + piece.count("\n", 0, piece.index("\0"))
                raise InputError(f"{self.name}, line {line}: not a text file, or damaged. {self.remedy}")
            if not piece.endswith("\n"):
                if len(piece) - piece.rfind("\n") > LONGEST_LINE:
                    line = before + 1 + piece.count("\n")
                    raise InputError(
                        f"{self.name}, line {line}: over {LONGEST_LINE:,} characters long. {self.remedy}"
                    )
                piece += "\n"
            yield before, piece
            before += piece.count("\n")

    def _read(self) -> Iterator[str]:
        start = first_bytes(self.name, 4, self.largest)
        if start in _SIGNATURES:
            raise InputError(f"{self.name}: not a text file, but {_SIGNATURES[start]}. {self.remedy}")
        opener = gzip.open if start.startswith(b"\x1f\x8b") else open
        try:
            with opener(self.name, "rb") as raw:
                wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # Numbers are ASCII, so text in an older code page does no harm.
            with opener(
                self.name, "rt", encoding="utf-16" if wide else "utf-8-sig", errors="replace"
            ) as file:
                while piece := file.read(LONGEST_LINE) + file.readline(LONGEST_LINE):
                    yield piece
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name}: cut short or damaged ({error}). Copy the file again.") from None


def first_bytes(name: str, count: int, largest: int | None = None) -> bytes:
    """The start of a file, after checking that it is a readable file of at most `largest` bytes."""
    path = Path(name)
    try:
        size = path.stat().st_size
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise InputError(f"{name}: not a regular file. Check the path.")
        if largest is not None and size > largest:
            raise _too_large(name, largest)
        with path.open("rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}. Give a readable file.") from None


def _too_large(name: str, largest: int) -> InputError:
    return InputError(
        f"{name}: larger than the limit of {largest / 2**30:g} GiB. Split it into several files."
    )
