"""What `check` and `run` say of a method that cannot take a scene."""

from inspect import signature

import pytest
from commands import DROP_SCENE
from in_process import command_runner

from distsim.hard.methods import LINEAR, PROJECTED
from distsim.scene.methods import LINEAR_METHODS, WITH_OMEGA


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drop.toml").write_text(DROP_SCENE)
    return command_runner(capsys)


def test_scenes_and_the_solver_know_the_same_names():
    with_omega = [name for name, method in PROJECTED.items() if "omega" in signature(method).parameters]
    assert (tuple(with_omega), tuple(LINEAR)) == (WITH_OMEGA, LINEAR_METHODS)


@pytest.mark.parametrize("verb", ["check", "run"])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("solver.method=cg", ["solver.method", "friction cones", '"apgs"', "cohesion"]),
        (
            "solver.method=qmr materials.glass.cohesion=1 materials.glass.restitution=0.5",
            ["rebound", '"apgs"'],
        ),
        ("solver.method=cg materials.glass.cohesion=1 solver.overlap=velocity", ["compliance", '"apgs"']),
        ("solver.method=apgd solver.omega=0.5", ["solver.omega", "pgj"]),
        ("solver.omega=2", ["below 2"]),
        ("solver.smoothing=1.5", ["at most 1"]),
        ("solver.recovery_speed=1", ['overlap = "velocity"']),
        ("time.integrator=bdf2 materials.glass.restitution=0.5", ["time.integrator", '"euler"']),
    ],
)
def test_a_refusal_names_the_key_and_a_remedy(command, tmp_path, verb, keys, words):
    message = command(f"{verb} drop.toml" + "".join(f" --set {key}" for key in keys.split()), status=2).err
    assert all(word in message for word in words), message
    assert not (tmp_path / "runs").exists()


def test_bdf2_refuses_joints(command):
    assert "joints" in command("check bicycle --set time.integrator=bdf2", status=2).err
