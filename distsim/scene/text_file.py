"""Other people's text files, in any common encoding, read in pieces of bounded size."""

import gzip
import io
import math
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path

import webencodings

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

    def error(self, message: str, line: int = 0) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}" if line else f"{self.name}: {message}")

    def warn(self, message: str, line: int = 0) -> None:
        warnings.warn(str(self.error(message, line)), stacklevel=3)

    @cached_property
    def head(self) -> list[str]:
        """Enough of the first lines to recognise a format by, and few enough to examine quickly."""
        head, characters = [], 0
        for line in self.lines(last=HEAD_LINES):
            head.append(line)
            if (characters := characters + len(line)) > HEAD_CHARACTERS:
                break
        return head

    @cached_property
    def line_count(self) -> int:
        return sum(piece.count("\n") for _, piece in self.pieces())

    def lines(self, first: int = 1, last: int | None = None) -> Iterator[str]:
        lines = chain.from_iterable(
            io.StringIO(piece).readlines()[max(first - 1 - before, 0) :]
            for before, piece in self.pieces()
            if before + piece.count("\n") >= first
        )
        return lines if last is None else islice(lines, last - first + 1)

    def lines_at(self, numbers: Iterable[int]) -> Iterator[str]:
        """The lines of those numbers, which rise, in one pass."""
        pieces, before, after = self.pieces(), 0, 0
        lines: list[str] = []
        for number in numbers:
            while number > after:
                before, piece = next(pieces, (number - 1, "\n"))  # The file may have been cut since.
                after = before + piece.count("\n")
                lines = piece.split("\n") if number <= after else []
            yield lines[number - before - 1]

    def starting_with(self, pattern: str) -> Iterator[tuple[int, str]]:
        """The number and text of each line that starts with `pattern`, in any case, after any indent."""
        wanted = re.compile(rf"\n[ \t]*((?i:{pattern}).*)")
        for number, piece in self.pieces():
            text, counted = "\n" + piece, 0
            for match in wanted.finditer(text):
                number += text.count("\n", counted, match.end())
                counted = match.end()
                yield number, match[1].strip()

    def sections(self, pattern: str) -> list[tuple[str, int, int]]:
        """Each heading that starts with `pattern`, its line, and the last line before the next."""
        headings = pairwise([*self.starting_with(pattern), (self.line_count + 1, "")])
        return [(heading, number, following - 1) for (number, heading), (following, _) in headings]

    def pieces(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of lines before it."""
        before, size, unfinished = 0, 0, ""
        for chunk in self._decoded():
            if (size := size + len(chunk)) > self.largest:
                raise _too_large(self.name, self.largest)
            if "\0" in chunk:
                line = before + 1 + chunk.count("\n", 0, chunk.index("\0"))
                raise self.error(f"not a text file, or damaged. {self.remedy}", line)
            piece, end, unfinished = (unfinished + chunk).rpartition("\n")
            yield before, piece + end
            before += chunk.count("\n")
            if len(unfinished) > LONGEST_LINE:
                raise self.error(f"over {LONGEST_LINE:,} characters long. {self.remedy}", before + 1)
        if unfinished:
            yield before, unfinished + "\n"

    def _decoded(self) -> Iterator[str]:
        start = first_bytes(self.name, 4, self.largest)
        if start in _SIGNATURES:
            raise self.error(f"not a text file, but {_SIGNATURES[start]}. {self.remedy}")
        opener = gzip.open if start.startswith(b"\x1f\x8b") else open
        try:
            with opener(self.name, "rb") as file:
                # A byte order mark overrides UTF-8. Numbers are ASCII, so an older code page does no harm.
                chunks, _ = webencodings.iter_decode(iter(partial(file.read, LONGEST_LINE), b""), "utf-8")
                yield from map(io.IncrementalNewlineDecoder(None, translate=True).decode, chunks)
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cut short or damaged ({error}). Copy the file again.") from None


def first_bytes(name: str, count: int, largest: float = math.inf) -> bytes:
    """The start of a file, after checking that it is a readable file of at most `largest` bytes."""
    path = Path(name)
    try:
        size = path.stat().st_size
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise InputError(f"{name}: not a regular file. Check the path.")
        if size > largest:
            raise _too_large(name, largest)
        with path.open("rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}. Give a readable file.") from None


def _too_large(name: str, largest: float) -> InputError:
    limit = f"{largest / 2**30:g} GiB"
    return InputError(f"{name}: larger than the limit of {limit}. Split it into several files.")
