"""Follow a tutorial: take the commands from its page, and run them in an empty folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from cluster_tools import CROWDED
from commands import mpiexec

PAGES = Path(__file__).parents[2] / "docs" / "tutorials"


def blocks(tutorial, language):
    """A tutorial runs from the block that copies its files to the next such block."""
    pages = "".join(page.read_text(encoding="utf-8") for page in PAGES.glob("*.md"))
    parts = re.split(r"(?=```sh\ndistsim examples tutorial-)", pages)
    (text,) = (part for part in parts if f"distsim examples tutorial-{tutorial} " in part)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(tutorial):
    """A loop is one command, and so is a whole block that sets a variable."""
    for block in blocks(tutorial, "sh"):
        yield from [block] if "export " in block.replace("distsim export", "") else _statements(block)


def _statements(block):
    return re.findall(r"^for .*?^done$|^[^\n]+", block, re.DOTALL | re.MULTILINE)


class Reader:
    """Works in the current folder. `distsim` runs a command in this process, which saves starting one."""

    def __init__(self, distsim):
        self.distsim = distsim
        self.printed = ""
        programs = [Path("bin").absolute(), Path(sys.executable).parent, Path(mpiexec(2)[0]).parent]
        path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
        self._environment = os.environ | CROWDED | {"PATH": path, "OMP_NUM_THREADS": "1"}

    def follow(self, tutorial, smaller):
        """`smaller` replaces sizes, in the commands and in the scenes that the first of them copies."""
        first, *rest = commands(tutorial)
        self._run(first)
        scenes = {path: path.read_text(encoding="utf-8") for path in Path().glob("*.toml")}
        for excerpt in blocks(tutorial, "toml"):
            assert any(excerpt in text for text in scenes.values()), f"No scene has:\n{excerpt}"
        for old in smaller:
            assert any(old in text for text in (*scenes.values(), *rest)), f"Nothing has {old}"
        sizes = re.compile("|".join(map(re.escape, smaller)))
        for path, text in scenes.items():
            path.write_text(sizes.sub(lambda found: smaller[found[0]], text), encoding="utf-8")
        for command in rest:
            self._run(sizes.sub(lambda found: smaller[found[0]], command))

    def answer(self, line):
        return json.loads(self.distsim(f"analyze {line} --json").out)

    def number(self, pattern):
        """From what the page's own commands printed."""
        found = re.search(pattern, self.printed)
        assert found, self.printed
        return float(found[1])

    def _run(self, command):
        if command.startswith("distsim ") and "\n" not in command:
            self.printed += self.distsim(command.removeprefix("distsim ")).out
            return
        result = subprocess.run(
            ["bash", "-e", "-c", command],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, f"{command}\n{result.stderr}"
        self.printed += result.stdout
