"""What is fuzzed. A target prepares its samples in a folder, and returns the function for one trial."""

import gzip
import json
import shutil
from contextlib import suppress
from functools import cache

import fclib_files
import mesh_samples
import numpy as np
import particle_samples
import typer
from fuzz_damage import (
    ALLOWED,
    NUMBERS,
    damaged_bytes,
    damaged_file,
    damaged_json,
    edit_hdf5,
    key_paths,
    other_numbers,
    toml_value,
)

from distsim import Scene, load_scene, open_run
from distsim.analysis.pictures import run_logs
from distsim.cli.app import app
from distsim.comparing.fclib_reader import read_fclib
from distsim.errors import InputError
from distsim.examples import example_files
from distsim.scene.mesh_files import read_mesh
from distsim.scene.particle_files import ParticleSource
from distsim.scene.sizes import number_curve

CIRCUIT = """
time = { end = 0.4, step = 0.01 }
output = { every = 0.1, contacts = true }
materials.glass = { density = "2.5 g/cm3", friction = 0.3 }
walls = [
  { name = "floor", shape = "plane", point = [0, 0, 0], normal = [0, 0, 1] },
  { name = "tube", shape = "cylinder", base = [0, 0, 0], radius = "10 cm", height = 1 },
]
[[particles]]
count = 12
type = "fuel"
diameter = 0.06
region = { shape = "cylinder", base = [0, 0, 0], radius = 0.1, height = 0.2 }
[[inlets]]
name = "top"
region = { shape = "box", min = [-0.07, -0.07, 0.1], max = [0.07, 0.07, 0.25] }
velocity = [0, 0, -2]
[[outlets]]
name = "drain"
below = 0.05
rate = 100
return_to = "top"
"""
SIZES = (
    "{{ sieve = [{}, {}, {}], passing = [0, {}, 1] }}",
    "{{ sizes = [{}, {}], fractions = [{}, 1], by = 'mass' }}",
    "{{ uniform = [{}, {}] }}",
    "{{ normal = {}, deviation = {} }}",
    "{{ normal = {}, deviation = {}, limits = [{}, {}] }}",
    "{{ lognormal = {}, geometric_deviation = {} }}",
    "{{ lognormal = {}, geometric_deviation = {}, limits = [{}, {}] }}",
)


@cache
def _program():
    return typer.main.get_command(app)


def command(*arguments):
    assert not _program().main([str(argument) for argument in arguments], standalone_mode=False)


def _each(*readers):
    """Every reader gets its turn, even if one refuses."""
    refusals = []
    for reader in readers:
        try:
            reader()
        except InputError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]


def _check(path, overrides=()):
    scene = load_scene(path, overrides)
    assert Scene.from_json(scene.to_json()).to_json() == scene.to_json()
    command("check", path, *(f"--set={override}" for override in overrides))


def _scene_texts():
    texts = [CIRCUIT, *(path.read_text() for _, path in sorted(example_files().items()))]
    return ["".join(line for line in text.splitlines(True) if line[0] != "#") for text in texts]


def scenes(folder):
    path, texts = folder / "scene.toml", _scene_texts()
    path.write_text(CIRCUIT)
    _check(path, ["time.end=1 day"])

    def trial(chance):
        path.write_bytes(chance.choice([damaged_file, other_numbers])(chance.choice(texts), chance))
        _check(path)

    return trial


def overrides(folder):
    path, texts = folder / "scene.toml", _scene_texts()
    path.write_text(CIRCUIT)
    _check(path, ["time.end=1 day"])

    @cache
    def keys(text):
        """With the defaults, so also those that the text leaves out."""
        paths = key_paths(json.loads(load_scene(path).to_json()))
        return {".".join(map(str, key)): value for key, value in paths}

    def override(keys, chance):
        if chance.random() < 0.4:
            return f"{chance.choice(list(keys))}={toml_value(chance)}"
        numeric = [key for key, value in keys.items() if type(value) in (int, float)]
        return f"{chance.choice(numeric)}={chance.choice(ALLOWED)}"

    def trial(chance):
        path.write_text(text := chance.choice(texts))
        given = [override(keys(text), chance) for _ in range(chance.choice([1, 1, 2]))]
        if chance.random() < 0.1:
            given[0] = damaged_file(given[0], chance).decode(errors="surrogateescape")
        (folder / "overrides.txt").write_text(ascii(given))
        _check(path, given)

    return trial


def sizes(folder):
    path = folder / "scene.toml"

    def trial(chance):
        numbers = chance.choices([*NUMBERS[4:-1], *["0.001", "0.002", "0.004", "0.5", "1", "2"] * 4], k=4)
        path.write_text(CIRCUIT.replace("0.06", chance.choice(SIZES).format(*numbers)))
        drawn = number_curve(load_scene(path).particles[0].diameter).quantile(np.linspace(0, 0.999, 9))
        assert np.isfinite(drawn).all() and drawn[0] > 0 and (np.diff(drawn) >= 0).all()

    return trial


def _file_target(samples, numbers):
    def target(folder):
        path = folder / "file"

        def trial(chance):
            content = damaged_file(chance.choice(list(samples.values())), chance)
            if chance.random() < 0.05:
                content = chance.choice([bytes, lambda data: damaged_bytes(data, chance)])(
                    gzip.compress(content, mtime=0)
                )
            path.write_bytes(content)
            try:
                assert np.isfinite(numbers(path)).all()
            except InputError as error:
                assert str(path) in str(error)
                raise

        return trial

    return target


def _particle_numbers(path):
    with suppress(InputError):
        list(open_run(path))
    return _share_numbers(path)


def _share_numbers(path):
    rows = ParticleSource(path).read(diameter=0.1, share=(1, 2))
    return np.column_stack([rows.position, np.log(rows.radius), rows.velocity, rows.angular_velocity])


def vtk(folder):
    import vtk_samples  # VTK is slow to import.

    written = {how: vtk_samples.write_vtk(folder / "file", how).read_bytes() for how in vtk_samples.WRITERS}
    return _file_target(particle_samples.VTK_FORMATS | written, _share_numbers)(folder)


def _fresh_runs(folder):
    """Gives the command that resumes a short run, and a function that puts that run back as it was."""
    scene, whole, run = folder / "scene.toml", folder / "whole", folder / "run"
    scene.write_text(CIRCUIT)
    options = "run", scene, "--device=cpu", "--threads=1", "--quiet", "-o"
    command(*options, whole, "--until=0.39", "--overwrite")

    def fresh():
        shutil.rmtree(run, ignore_errors=True)
        return shutil.copytree(whole, run)

    return lambda: command(*options, run), fresh


def _damage_hdf5(path, whole, chance):
    if chance.random() < 0.5:
        path.write_bytes(damaged_bytes(whole, chance))
    else:
        path.write_bytes(whole)
        edit_hdf5(path, chance)


def fclib(folder):
    path, problem = folder / "problem.h5", fclib_files.random_problem(1)
    samples = [
        fclib_files.write(folder / f"{storage}{len(form)}.h5", form, storage).read_bytes()
        for form in (problem, fclib_files.reduced(problem))
        for storage in ("columns", "rows", "entries")
    ]

    def trial(chance):
        _damage_hdf5(path, chance.choice(samples), chance)
        form = read_fclib(path)
        assert np.isfinite(np.r_[form.W.data, form.q, form.mu]).all()

    return trial


def snapshots(folder):
    whole = (_fresh_runs(folder)[1]() / "snapshots/000002.vtkhdf").read_bytes()
    path, onward = folder / "bed.vtkhdf", folder / "onward.toml"
    onward.write_text(CIRCUIT.partition("count")[0] + 'file = "bed.vtkhdf"')

    def read():
        _each(
            lambda: (open_run(path).times, open_run(path)[0].contacts),
            lambda: command("export", path, "-o", folder / "bed.data"),
            lambda: command("check", onward),
        )

    def trial(chance):
        _damage_hdf5(path, whole, chance)
        read()

    path.write_bytes(whole)
    read()
    return trial


def checkpoints(folder):
    resume, fresh = _fresh_runs(folder)
    run = fresh()
    resume()
    log, path = (run / "log.csv").read_bytes(), run / "checkpoint.h5"

    def trial(chance):
        _damage_hdf5(path, (fresh() / path.name).read_bytes(), chance)
        shutil.copy(path, folder / "damaged.h5")
        resume()
        assert (run / "log.csv").read_bytes() == log, "it went on from a wrong state"

    return trial


def logs(folder):
    resume, fresh = _fresh_runs(folder)
    run = fresh()

    def analysis(name):
        return lambda: command("analyze", name, run, "--json")

    def summarise():
        summary = run_logs.read_summary(run)
        return run_logs.timings(summary), run_logs.run_warnings(summary)

    readers = {
        "walls.csv": [analysis("walls")],
        "events.csv": [analysis("discharge"), analysis("residence")],
        "log.csv": [resume],
        "summary.json": [summarise, lambda: command("run", folder / "scene.toml", "-o", run, "--until=0.39")],
    }
    for group in readers.values():
        with suppress(InputError):
            _each(*group)

    def trial(chance):
        path = fresh() / chance.choice(list(readers))
        if path.suffix == ".json" and chance.random() < 0.7:
            path.write_text(damaged_json(path.read_text(), chance))
        else:
            path.write_bytes(damaged_file(path.read_bytes(), chance))
        _each(*readers[path.name])

    return trial


TARGETS = {
    "scenes": scenes,
    "overrides": overrides,
    "sizes": sizes,
    "particles": _file_target(particle_samples.FORMATS, _particle_numbers),
    "vtk": vtk,
    "meshes": _file_target(mesh_samples.FORMATS, read_mesh),
    "snapshots": snapshots,
    "checkpoints": checkpoints,
    "logs": logs,
    "fclib": fclib,
}
