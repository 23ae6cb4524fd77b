"""A scene as people mistype it gets advice that, followed, makes it load."""

import pytest

from distsim.errors import InputError
from distsim.scene import load_scene

HEAD = "time.end = 1\nmaterials.steel = { density = 7800, friction = 0.2 }\n"
BALL = "bodies = [{{ radius = 0.1, position = [0, 0, 0], {} }}]"
FILE = 'particles = [{{ file = "in/tin.csv", types = {} }}]'


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ("solver.method = “pgs”", "curly quotes", 'solver.method = "pgs"'),
        ("seed =\xa02", "no-break", "seed = 2"),
        ("seed = 1,750", "no thousands separator", "seed = 1750"),
        ("gravity = [0, 0, −9.81]", "minus sign", "gravity = [0, 0, -9.81]"),
        ("gravity = [0 0 -9.81]", "commas between", "gravity = [0, 0, -9.81]"),
        ("gravity = [0, 0, -5.]", "each side of the decimal", "gravity = [0, 0, -5.0]"),
        ("time.step = 1/500", "Work it out", "time.step = 0.002"),
        ('time.step = "1/500 s"', "Work it out", 'time.step = "0.002 s"'),
        ("output = {\nevery = 1 }", "on one line", "output = { every = 1 }"),
        ("[materials.grès]", "Quote a name", '[materials."grès"]\ndensity = 1\nfriction = 0'),
        ("[materials.fine sand]", "Quote a name", '[materials."fine sand"]\ndensity = 1\nfriction = 0'),
        (r'particles = [{ file = "in\one.csv" }]', "/ between", 'particles = [{ file = "in/tin.csv" }]'),
        (r'particles = [{ file = "in\tin.csv" }]', "/ between", 'particles = [{ file = "in/tin.csv" }]'),
        (FILE.format('"fuel"'), r"list in \[brackets\]", FILE.format('["fuel"]')),
        (BALL.format('mass = "2 kgg"'), "such as kg, g", BALL.format('mass = "2 g"')),
        (BALL.format('material = "steel\u200b"'), r"steel\\u200b.*alike", BALL.format('material = "steel"')),
    ],
)
def test_advice_works(tmp_path, wrong, advice, right):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/tin.csv").write_text("x,y,z,radius\n0,0,0,0.1\n")
    scene = tmp_path / "scene.toml"
    scene.write_text(HEAD + wrong, encoding="utf-8")
    with pytest.raises(InputError, match=advice):
        load_scene(scene)
    scene.write_text(HEAD + right, encoding="utf-8")
    assert load_scene(scene).time.end == 1
