"""A sieve curve from a laboratory's or a spreadsheet's table."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import command_runner

from distsim import Scene, load_scene, open_run
from distsim.errors import InputError
from distsim.scene.sieve_file import read_sieving

SCENE = """
time = {{ end = 0.002, step = 0.001 }}
materials.sand = {{ density = 2650, friction = 0.5 }}
[[particles]]
count = 500
diameter = {}
region = {{ shape = "box", min = [0, 0, 0], max = [0.1, 0.1, 0.1] }}
"""
TYPED = '{ sieve = ["0.5 mm", "1.18 mm", "2 mm", "4.75 mm"], passing = [0, 12.5, 60, 100] }'
PLAIN = "Sieve (mm),Passing (%)\n0.5,0\n1.18,12.5\n2,60\n4.75,100\n"
REPORT = """\
Sieve analysis,percent passing
Sample,17
,,,,,
Sieve No.,Opening (in),Opening (mm),Mass retained (g),Cumulative % retained,% Passing
#4,0.187,4.75,0,0,100
#10,0.0787,2.00,160,40,60
#16,0.0469,1.18,190,87.5,12.5
#35,0.0197,0.500,50,100,0
Pan,,,0,100,-
Total,,,400,,
"Dried at 105 °C, then weighed"
"""
SAME_CURVE = {
    "plain": PLAIN,
    "report": REPORT,
    "fractions, shares first": "fraction_finer,size_um\n1,4750\n0.6,2000\n0.125,1180\n0,500",
    "decimal commas": "\ufeffSize in µm;Passing, %\r\n500;0\r\n1180;12,5 %\r\n2000;60 %\r\n4750;100 %\r\n",
    "units in cells": "Sieve\tPassing\n500 µm\t0%\n1.18 mm\t12.5%\n2 mm\t60%\n4.75mm\t100%\n",
    "a row of units": "Aperture,Undersize\n[cm],[%]\n.05,0\n.118,12.5\n.2,60\n.475,100\n",
    "retained on each": "Sieve (mm),Retained (%)\n4.75,0\n2,40\n1.18,47.5\n0.5,12.5\n",
    "retained so far": "Sieve (mm),Retained\n4.75,0\n2,0.4\n1.18,0.875\n0.5,1\n",
    "masses": "Sieve (mm),Retained (g)\n4.75,0\n2,160\n1.18,190\n0.5,50\nPan,0\nTotal,400\n",
    "every column summed": ",d (mm),Retained (g)\n,4.75,0g\n,2,160 g\n,1.18,190\nPan,0.5,50 g\nSum,8.43,400",
    "masses so far": "Sieve (mm),Cum. retained (g)\n4.75,0\n2,160\n1.18,350\n0.5,400\n0,400\n",
    "a pan with a size": "Mesh,Opening (mm),Retained (g)\n4,4.75,0\n10,2,160\n16,1.18,190\nPan,0.5,50\n",
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scene_with(table, diameter='{ sieve = "lab.csv" }'):
    Path("lab.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    Path("scene.toml").write_text(SCENE.format(diameter))
    return load_scene("scene.toml")


@pytest.mark.parametrize("name", SAME_CURVE)
def test_a_table_gives_the_scene_that_its_numbers_would(name):
    assert scene_with(SAME_CURVE[name]) == scene_with("", TYPED)


def test_the_key_unit_stands_in_for_the_heading_but_may_not_contradict_it():
    assert scene_with(PLAIN.replace("(mm)", ""), '{ sieve = "lab.csv", unit = "mm" }') == scene_with(
        "", TYPED
    )
    with pytest.raises(InputError, match='in mm, not "cm"'):
        scene_with(PLAIN, '{ sieve = "lab.csv", unit = "cm" }')


def test_shares_are_of_the_mass_unless_the_heading_or_the_scene_says_otherwise():
    counted = PLAIN.replace("Passing", "Passing by number")
    cases = [(PLAIN, ""), (counted, ""), (PLAIN, ', by = "number"')]
    found = [
        scene_with(table, f'{{ sieve = "lab.csv"{by} }}').particles[0].diameter.by for table, by in cases
    ]
    assert found == ["mass", "number", "number"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0.5,0\n1,40\n2,100\n", "no headings"),
        (PLAIN.replace("Passing (%)", "%"), "no headings"),
        (PLAIN.replace("Sieve (mm)", "Mesh"), "no headings"),
        (PLAIN.replace(" (mm)", ""), "line 2: the opening has no unit"),
        (PLAIN.replace("(mm)", "in µm").encode("latin-1"), "line 2: the opening has no unit"),
        ("d (mm),A passing,B passing\n1,0,0\n2,100,100\n", 'both "A passing" and "B passing"'),
        ("From (mm),To (mm),Retained\n1,2,60\n2,3,40\n", "could hold the openings"),
        ("d (mm),Retained (%)\n4,0\n3,10\n2,30\n1,60\n", '"individual" or "cumulative"'),
        ("d (mm),Retained (%)\n4,0\n3,50\n2,30\n", "adds up to 80"),
        ("d (mm),Retained (g)\n4,0\n3,50\n2,30\n", "mass in the pan unknown"),
        ("d (mm),Retained (g)\n4,0\n3,50\n2,30\nPan,20\n", "line 4: 20% passes the finest"),
        (PLAIN.replace("4.75,100", "4.75,95"), "line 5: 5% stays on the widest"),
        (PLAIN.replace("4.75,100", "4.75,400"), "over 100%"),
        (PLAIN.replace("2,60", "2,6"), "line 4: 6% passes this sieve, but 12.5%"),
        (PLAIN.replace("2,60", "2,"), 'line 4: the share is ""'),
        (PLAIN.replace("2,60", "No. 10,60"), 'line 4: the opening is "No. 10"'),
        (PLAIN.replace("2,60", "2 000 um,60"), "line 4: .*without spaces"),
        (PLAIN.replace("2,60", '"2,60'), "line 4: the opening"),
        (PLAIN.replace("1.18", "1,18"), "line 3: has more cells"),
        ('d (um),Passing\n500,0\n"1,180",100\n', "decimals or thousands"),
        (PLAIN + "\n" + PLAIN, "line 8: repeats the sieve of line 2"),
        (PLAIN + "\n" * 1000, "too long"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_place(table, message):
    with pytest.raises(InputError, match=rf"line 6: particles\.0\.diameter\.sieve: .*lab\.csv.*{message}"):
        scene_with(table)


@pytest.mark.parametrize("diameter", ['"lab.csv"', '{ file = "lab.csv" }'])
def test_a_file_under_another_key_is_pointed_to_the_right_one(diameter):
    with pytest.raises(InputError, match=r"write \{ sieve = "):
        scene_with(PLAIN, diameter)


@given(masses=st.lists(st.integers(1, 500), min_size=1, max_size=8), order=st.randoms())
def test_masses_in_any_order_give_the_mass_below_each_opening(tmp_path_factory, masses, order):
    rows = ["Pan,0", *(f"{size},{mass}" for size, mass in enumerate([*masses, 0], 1))]
    order.shuffle(rows)
    file = tmp_path_factory.getbasetemp() / "masses.csv"
    file.write_text("\n".join(["Sieve (mm),Retained (g)", *rows]))
    below = [100 * sum(masses[:count]) / sum(masses) for count in range(len(masses) + 1)]
    assert read_sieving(file, None).passing == pytest.approx(below)


def test_a_run_outlives_the_file_and_notices_a_change_in_it(capsys):
    distsim, scene = command_runner(capsys), scene_with("Sieve (mm),Passing\n2,0\n3,0.25\n4,1\n")
    distsim("run scene.toml -o run --until 0.001 --threads 1")
    Path("lab.csv").unlink()
    frame = open_run("run")[-1]
    assert frame.scene == scene == Scene.from_json(scene.to_json())
    assert np.average(frame.radius < 0.0015, weights=frame.mass) == pytest.approx(0.25, abs=0.002)
    scene_with("Sieve (mm),Passing\n2,0\n3,0.3\n4,1\n")
    assert "diameter.passing was" in distsim("run scene.toml -o run", status=2).err
    scene_with("Sieve (mm),Retained (%)\n4,0\n3,75\n2,25\n")
    assert "Resuming" in distsim("run scene.toml -o run --threads 1").out
