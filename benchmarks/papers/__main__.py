"""Repeat the experiments of the papers that distsim is built on, on one core.

The same command again resumes, and prints what is finished at once.
"""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path

from benchmarks.pages import write_section
from benchmarks.papers import cohesion, hourglass, machines, reactor, report, shaker, stacking
from benchmarks.papers.study import Study
from distsim.errors import DistsimError, InputError
from distsim.ranks.launcher import open_world

EXPERIMENTS = {
    "relaxation": stacking.relaxation,
    "orders": stacking.orders,
    "stack-height": stacking.stack_height,
    "penetration": stacking.penetration,
    "forklifts": machines.forklifts,
    "shaker": shaker.shaker,
    "contraction": shaker.contraction,
    "krylov": cohesion.krylov,
    "integrators": cohesion.integrators,
    "letter-drop": cohesion.letter_drop,
    "brick-wall": machines.brick_wall,
    "hourglass": hourglass.hourglass,
    "reactor": reactor.reactor,
}

PAGE = Path(__file__).with_name("README.md")


def main(arguments: list[str] | None = None) -> int:
    options = _options(arguments)
    folder = options.output or Path("runs", "papers")
    study = Study(folder / ("small" if options.small else "full"), options.small, options.stretch)
    try:
        study.folder.mkdir(parents=True, exist_ok=True)
        for name in options.experiments or EXPERIMENTS:
            print(f"## {name}\n", flush=True)
            _run(study, name, options.docs)
    except (DistsimError, OSError) as error:
        print(f"error: {error}\nTo start again, give another folder with -o.", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0


def _run(study: Study, name: str, docs: bool) -> None:
    result = EXPERIMENTS[name](study)
    table = report.table(result.rows)
    print(table, end="\n\n", flush=True)
    (study.folder / f"{name}.md").write_text(f"{table}\n", "utf-8")
    if result.panels:
        picture = (PAGE.parent / "images" if docs else study.folder) / f"{name}.png"
        report.plot(result.panels, picture)
        print(f"Wrote {picture}\n", flush=True)
    if docs:
        write_section(PAGE, name, table)


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    names = ", ".join(EXPERIMENTS)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=f"{names}; by default all")
    parser.add_argument("-o", "--output", type=Path, help="for the runs, tables and plots: runs/papers")
    parser.add_argument("--small", action="store_true", help="the sizes that the tests use")
    parser.add_argument("--docs", action="store_true", help="rewrite README.md's tables and plots")
    parser.add_argument(
        "--stretch", type=float, default=1.0, help="run the hourglass and reactor this many times as long"
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.experiments if name not in EXPERIMENTS]:
        parser.error(f"there is no experiment {unknown[0]}. Choose from {names}.")
    if options.docs and options.small:
        parser.error("README.md shows the full sizes. Leave out --docs or --small.")
    if not 1 <= options.stretch < math.inf:
        parser.error(f"--stretch {options.stretch:g}: give 1 or more.")
    if open_world(None).size > 1:
        parser.error("the experiments are timed on one core. Run this without mpiexec.")
    return options


if __name__ == "__main__":
    sys.exit(main())
