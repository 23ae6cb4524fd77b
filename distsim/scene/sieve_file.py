"""A sieve analysis, from the table that a laboratory or a spreadsheet saves."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from distsim.errors import InputError
from distsim.scene import units
from distsim.scene.tables import decimal_mark, split_cells, to_number
from distsim.scene.text_file import HEAD_LINES, TextFile

_LARGEST_FILE = 2**30
_ROUNDING = 0.011  # The fraction by which shares may miss a total of 1 or 100.

# Words in headings.
_UNITS = {
    "mm": "mm|millimet(er|re)s?",
    "um": "[uµμ]m|microns?|micromet(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "m": "m|met(er|re)s?",
    "in": r"in(?=\W*$)|inch(es)?",
}
_SIZE = "sieves?|screens?|openings?|apertures?|sizes?|diameters?|d|x"
_GRADE = "no|nr|number|mesh|designation|phi"  # A sieve's number is not its opening.
_PASSING = r"pass\w*|finer|undersize|through|smaller|q[03]"
_RETAINED = r"ret|retain\w*|oversize|coarser|larger|residue"
_CUMULATIVE = r"cum\w*|accum\w*|total|oversize|coarser|larger"
_INDIVIDUAL = r"ind|indiv\w*|each|increment\w*|partial"
_MASS = "k?g|gm|grams?|lbs?"

_PAN = re.compile(r"(bottom )?pan\b|bottom|base\b|receiver|fines\b|<", re.IGNORECASE)
_SUMMARY = re.compile(r"total|sum\b|d ?\d\d\b", re.IGNORECASE)
_NUMBER = re.compile(r"([-−+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)\s*(.*)")


class Sieving(NamedTuple):
    openings: list[float]  # m, rising
    passing: list[float]  # percent
    by_number: bool


class _Table(NamedTuple):
    name: str
    separator: str
    heading_line: int
    headings: list[str]
    rows: dict[int, list[str]]  # By line.

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {line or self.heading_line}: {message}")


class _Sieve(NamedTuple):
    opening: float  # m; 0 for the pan
    line: int
    share: float


def read_sieving(path: Path, unit: str | None) -> Sieving:
    """`unit` is that of the openings, for a file that states none."""
    table = _find_table(TextFile(str(path), _LARGEST_FILE, "Save the table as CSV."))
    size = _best_column(table, _rank_as_size, "openings")
    share = _best_column(table, _rank_as_share, "shares")
    stack = _read_stack(table, size, share, unit)
    sieves = [sieve for sieve in stack if sieve.opening]
    if len(sieves) < 2:
        raise table.error("fewer than two sieves follow. Give each a row, with its opening and share.")
    passing = _percent_passing(table, table.headings[share], stack)[-len(sieves) :]
    _check_curve(table, sieves, passing)
    by_number = _mentions(table.headings[share], "number|count|q0")
    return Sieving([sieve.opening for sieve in sieves], passing, by_number)


def _mentions(heading: str, words: str) -> bool:
    """An underscore separates words. A letter that failed to decode does not, or µm would be read as m."""
    return bool(re.search(rf"(?<![^\W_])(?<!\ufffd)({words})(?![^\W_])", heading, re.IGNORECASE))


def _unit_in(heading: str) -> str | None:
    return next((unit for unit, spellings in _UNITS.items() if _mentions(heading, spellings)), None)


def _is_share(heading: str) -> bool:
    return _mentions(heading, f"{_PASSING}|{_RETAINED}")


def _is_size(heading: str) -> bool:
    named = _mentions(heading, _SIZE) and not _mentions(heading, _GRADE)
    return (named or _unit_in(heading) is not None) and not (_is_share(heading) or _mentions(heading, _MASS))


def _find_table(text: TextFile) -> _Table:
    if len(text.head) < text.line_count:
        raise text.error(f"too long for a sieve curve. Keep it within {HEAD_LINES:,} short lines.")
    for separator in ";\t,|":
        # A row with broken quotes stays whole, to be refused if it is in the table.
        split = (split_cells(line, separator) or [line.strip()] for line in text.head)
        rows = [(number, cells) for number, cells in enumerate(split, 1) if any(cells)]
        for index, (number, headings) in enumerate(rows[:-2]):
            sizes, below = [k for k, cell in enumerate(headings) if _is_size(cell)], rows[index + 1 :]
            if not sizes or not any(map(_is_share, headings)):
                continue
            if not re.search(r"\d", "".join(below[0][1])) and not any(map(_is_size_name, below[0][1])):
                headings = [" ".join(two) for two in zip_longest(headings, below.pop(0)[1], fillvalue="")]
            # A title may mention sieves too, but has no openings under it.
            numbered = any(_NUMBER.match(cells[k]) for _, cells in below[:2] for k in sizes if k < len(cells))
            if numbered and not any(map(_is_share, below[0][1])):
                return _Table(text.name, separator, number, headings, dict(below))
    raise text.error(
        "has no headings with sieves under them. Save it as CSV with a row for each sieve, "
        'below headings such as "Sieve (mm)" and "Passing (%)" or "Retained (g)".'
    )


def _is_size_name(cell: str) -> bool:
    """Whether a cell is a heading or a row's label, rather than a unit under a heading."""
    return _mentions(cell, _SIZE) or bool(_PAN.match(cell))


def _rank_as_size(heading: str) -> tuple[bool, ...]:
    """Of several columns, the one in a metric unit is best, and then one in any unit."""
    return _is_size(heading), _unit_in(heading) is not None, _unit_in(heading) != "in"


def _rank_as_share(heading: str) -> tuple[bool, ...]:
    """Of several columns, the one that needs the least conversion is best."""
    kinds = _mentions(heading, _PASSING), not _mentions(heading, _MASS), _mentions(heading, _CUMULATIVE)
    return _is_share(heading), *kinds, "%" in heading or _mentions(heading, "per ?cent(age)?")


def _best_column(table: _Table, rank: Callable[[str], tuple[bool, ...]], what: str) -> int:
    ranks = [rank(heading) for heading in table.headings]
    best = [index for index, found in enumerate(ranks) if found == max(ranks)]
    if len(best) > 1:
        both = " and ".join(units.shown(table.headings[index].strip()) for index in best[:2])
        raise table.error(f"both {both} could hold the {what}. Keep one of those columns.")
    return best[0]


def _read_stack(table: _Table, size: int, share: int, unit: str | None) -> list[_Sieve]:
    """From the pan, if it has a share, to the widest sieve."""
    stated = _unit_in(table.headings[size])
    if stated and unit and units.unit_factor(stated) != units.unit_factor(unit):
        raise table.error(f'the openings are in {stated}, not "{unit}". Remove the key `unit`.')
    width = len(table.headings)
    rows = {line: cells + [""] * (width - len(cells)) for line, cells in table.rows.items()}
    numbers = [cells[k] for cells in rows.values() for k in (size, share) if _NUMBER.match(cells[k])]
    mark = decimal_mark(numbers, table.separator, f"{table.name}, below line {table.heading_line}")
    stack = []
    for line, cells in rows.items():
        has_size, has_share = (_NUMBER.match(cells[k]) for k in (size, share))
        is_remark = not (has_size or has_share or '"' in cells[0])
        if is_remark or any(map(_SUMMARY.match, cells[:1] if has_size else cells)):
            continue
        if any(cells[width:]):
            message = "has more cells than headings. Name every column, and use decimal points with commas."
            raise table.error(message, line)
        try:
            is_pan = not has_size and any(map(_PAN.match, cells))
            opening = 0.0 if is_pan else _opening(cells[size], mark, stated or unit)
            stack.append(_Sieve(opening, line, _share(cells[share], mark, table.headings[share])))
        except InputError as error:
            raise table.error(str(error), line) from None
    for finer, coarser in pairwise(stack := sorted(stack)):
        if finer.opening == coarser.opening:
            raise table.error(f"repeats the sieve of line {finer.line}. Keep one sample.", coarser.line)
    return stack


def _number(cell: str, mark: str, what: str) -> tuple[float, str]:
    """The number that starts a cell, and what follows it."""
    match = _NUMBER.fullmatch(cell)
    number = to_number(match[1]) if match and re.findall("[.,]", match[1]) in ([], [mark]) else None
    if not match or number is None or not 0 <= number <= units.LARGEST:
        raise InputError(
            f"the {what} is {units.shown(cell)}. Write a number from zero up, with the same decimal mark "
            "as the rest and no thousands separator, or remove the row."
        )
    return number, match[2]


def _opening(cell: str, mark: str, unit: str | None) -> float:
    if not cell:
        raise InputError('the opening is empty. Fill it in, write "Pan" there, or remove the row.')
    number, own_unit = _number(cell, mark, "opening")
    if not (own_unit or unit) and number:
        raise InputError('the opening has no unit. Add the key unit = "mm", or whichever the file is in.')
    if own_unit[:1].isdigit():
        remedy = "Write it as one decimal number, without spaces."
        raise InputError(f"the opening is {units.shown(cell)}. {remedy}")
    metres = units.unit_factor(own_unit or unit or "m")
    return float(Decimal(repr(number)) * Decimal(repr(metres)))  # The same float as "4.5 mm" in a scene.


def _share(cell: str, mark: str, heading: str) -> float:
    number, rest = _number(cell, mark, "share")
    if rest not in ("", "%") and not _mentions(heading, re.escape(rest)):
        remedy = "Keep the number, and put its unit in the heading."
        raise InputError(f"the share is {units.shown(cell)}. {remedy}")
    return number


def _percent_passing(table: _Table, heading: str, stack: list[_Sieve]) -> list[float]:
    shares = [sieve.share for sieve in stack]
    weighed, name = _mentions(heading, _MASS), units.shown(heading.strip())
    if _mentions(heading, _PASSING):
        if weighed:
            raise table.error(f"{name} does not give the whole sample's mass. Give percent passing.")
        return [round(share * 100 / _full_scale(max(shares)), 9) for share in shares]
    if weighed and stack[0].opening and not any(map(_PAN.match, table.rows[stack[0].line])):
        raise table.error(f'{name} leaves the mass in the pan unknown. Add a row "Pan", if only with 0.')
    total = math.fsum(shares)
    adds_up = total > 0 if weighed else math.isclose(total, _full_scale(total), rel_tol=_ROUNDING)
    cumulative = _mentions(heading, _CUMULATIVE)
    if not cumulative and not _mentions(heading, _INDIVIDUAL) and shares == sorted(shares, reverse=True):
        cumulative = math.isclose(shares[0], _full_scale(shares[0]))
        if (adds_up or not cumulative) and any(shares[1:]):
            remedy = 'Add "individual" or "cumulative" to it.'
            raise table.error(f"{name} could be on each sieve or a running total. {remedy}")
    if cumulative:
        whole = (shares[0] or 1) if weighed else _full_scale(max(shares))
        return [round(100 - share * 100 / whole, 9) for share in shares]
    if not adds_up:
        raise table.error(
            f"{name} adds up to {total:g}, not 100 or 1. Add any missing row, such as the pan's; "
            'for masses, put "(g)" in the heading.'
        )
    return [round(finer * 100 / total, 9) for finer in accumulate(shares[:-1], initial=0.0)]


def _full_scale(total: float) -> int:
    """Whether shares that reach about this total are percentages or fractions."""
    return 100 if total > 1 + _ROUNDING else 1


def _check_curve(table: _Table, sieves: list[_Sieve], passing: list[float]) -> None:
    for sieve, (finer, coarser) in zip(sieves[1:], pairwise(passing), strict=True):
        if coarser < finer:
            problem = f"{coarser:g}% passes this sieve, but {finer:g}% a finer one."
            raise table.error(f"{problem} Correct the row or the heading.", sieve.line)
    if passing[0] < 0 or passing[-1] > 100:
        raise table.error('a share is over 100%. Correct it; for masses retained, put "(g)" in the heading.')
    if passing[0] > 0:
        raise table.error(
            f"{passing[0]:g}% passes the finest sieve, and its size is unknown. Give the smallest diameter "
            "to simulate as the opening of a row that nothing passes, such as the pan's.",
            sieves[0].line,
        )
    if passing[-1] < 100:
        raise table.error(
            f"{100 - passing[-1]:g}% stays on the widest sieve, and its size is unknown. "
            "Add a row for an opening that everything passes.",
            sieves[-1].line,
        )
