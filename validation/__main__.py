"""Compare distsim with published figures, at the default step and at half of it.

The same command again resumes. Exit status: 0 if every figure is met, 1 if one is missed, 2 for bad input.
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks import pages
from distsim.errors import InputError
from validation import report
from validation.cases import CASES
from validation.study import Study

_DOCS = Path(__file__).parent.parent / "docs"


def main(arguments: list[str] | None = None) -> int:
    options = _options(arguments)
    folder = options.output or Path("runs", "validation-small" if options.small else "validation")
    study = Study(folder, options.small, False, options.measured, options.device, options.threads)
    table: list[report.Row] = []
    print(report.table(table), flush=True)
    for name in options.cases or CASES:
        case = CASES[name]
        try:
            result = case.measure(study)
            halved = case.measure(replace(study, halved=True)) if case.halves else None
        except InputError as error:
            print(f"error: {error}\nTo start again, give another folder with -o.", file=sys.stderr)
            return 2
        rows = report.rows(case.title, result, halved)
        print(*map(pages.row, rows), sep="\n", flush=True)
        table += rows
        (folder / "table.md").write_text(report.table(table) + "\n", "utf-8")
        if result.curves:
            pictures = _DOCS / "images" / "validation" if options.docs else folder
            report.plot(case.title, result, halved, pictures / f"{name}.png")
    if options.docs:
        pages.write_section(_DOCS / "validation.md", "results", report.table(table))
    return int(any("missed" in verdict for *_, verdict in table))


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; by default all")
    parser.add_argument("-o", "--output", type=Path, help="for the runs, table and plots: runs/validation")
    parser.add_argument("--small", action="store_true", help="the sizes that the tests use")
    parser.add_argument("--docs", action="store_true", help="rewrite the manual's table and plots")
    parser.add_argument("--measured", type=Path, metavar="DIR", help="overlay the digitised curves in DIR")
    parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}. Choose from {', '.join(CASES)}.")
    if options.docs and (options.small or options.measured):
        parser.error("the manual shows the full sizes, and no one else's curves. Leave out --docs.")
    if options.docs and options.cases:
        parser.error("the manual's table has every case. Name none, or leave out --docs.")
    if options.measured and not options.measured.is_dir():
        parser.error(f"--measured: {options.measured} is not a folder.")
    return options


if __name__ == "__main__":
    sys.exit(main())
