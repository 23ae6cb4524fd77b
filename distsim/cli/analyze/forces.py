"""The commands that measure forces."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from distsim.cli import options as o
from distsim.cli.analyze.answers import Answer, Outputs, Table, Up, records, shown
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.analysis import Frame
    from distsim.analysis.forces.loads import WallLoads
    from distsim.analysis.forces.network import ContactStatistics
    from distsim.analysis.forces.pressure import WallPressure

_JANSSEN = ("stress_ratio", "decay_depth", "saturation_pressure", "fitted_friction")


def contacts(
    source: o.Source,
    box: o.BoxLimits = None,
    cylinder: o.CylinderLimits = None,
    inner_radius: o.InnerRadius = None,
    centre: o.Centre = None,
    gap: Annotated[
        float | None,
        typer.Option(
            metavar="FRACTION", help="Count bodies this near, in diameters, rather than loaded contacts."
        ),
    ] = None,
    frame: o.FrameNumber = -1,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    up: Up = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """Coordination number; with contact output, also the force distribution and the stress."""
    from distsim.analysis import contact_statistics, open_run

    region = o.region_of(box, cylinder, inner_radius, centre)

    def measure() -> Answer:
        state = open_run(source, unit=unit, diameter=diameter, periodic=periodic)[frame]
        return _contacts(state, contact_statistics(state, region, gap=gap, up=up))

    Outputs(source, as_json, csv, plot).alone(measure)


def walls(
    source: o.Folder,
    pressure: Annotated[
        bool, typer.Option("--pressure", help="Give side-wall pressure against depth, with a Janssen fit.")
    ] = False,
    bins: Annotated[int | None, typer.Option(metavar="N", help="Bands of depth for --pressure.")] = None,
    start: o.Start = None,
    stop: o.Stop = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The load on each wall, or the pressure against depth: at the end, or averaged from --start."""
    from distsim.analysis import open_run, wall_loads, wall_pressure

    if bins is not None and not pressure:
        raise InputError("--bins divides the depth. Add --pressure.")
    outputs = Outputs(source, as_json, csv, plot)
    if pressure:
        outputs.shared(
            lambda work: _pressure(
                wall_pressure(open_run(source), start=start, stop=stop, bins=bins, work=work)
            )
        )
    else:
        outputs.alone(lambda: _loads(wall_loads(open_run(source), start=start, stop=stop)))


def _contacts(frame: Frame, result: ContactStatistics) -> Answer:
    from distsim.analysis.plots.forces import contacts_figure

    rule = "loaded contacts" if result.gap is None else f"neighbours within {result.gap:g} diameters"
    summary = {
        "Coordination": f"{result.coordination:.4f} {rule} a body",
        "Rattlers": f"{result.rattlers:.1%}; the rest have {shown(result.coordination_without_rattlers)}",
        "Region": f"{result.region}, with {result.bodies:,} bodies",
    }
    names = (
        "coordination",
        "coordination_without_rattlers",
        "rattlers",
        "histogram",
        "gap",
        "bodies",
        "stress",
    )
    values = {name: getattr(result, name) for name in names}
    values.update(region=result.region.to_dict(), time=frame.time if frame.scene else None, forces=None)
    counts = list(range(len(result.histogram)))
    table: Table = {
        "quantity": ["contacts"] * len(counts),
        "lo": counts,
        "hi": counts,
        "share": list(result.histogram / result.bodies),
    }
    if forces := result.forces:
        bins: Table = {"lo": forces.edges[:-1], "hi": forces.edges[1:], "density": forces.density}
        summary["Normal force"] = f"{forces.mean:.6g} N on average, {forces.largest:.6g} N at most"
        values["forces"] = {"mean": forces.mean, "largest": forces.largest, "distribution": records(bins)}
        shares = forces.density * (bins["hi"] - bins["lo"])
        more: Table = {**bins, "quantity": ["force_over_mean"] * len(shares), "share": shares}
        table = {name: [*column, *more[name]] for name, column in table.items()}
    if result.stress is not None:
        pairs = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
        parts = ", ".join(f"{'xyz'[i]}{'xyz'[j]} {result.stress[i, j]:.4g}" for i, j in pairs)
        summary["Stress"] = f"{parts} Pa, with compression positive"
    return Answer(summary, values, table, lambda: contacts_figure(frame, result))


def _loads(loads: WallLoads) -> Answer:
    from distsim.analysis.forces.loads import COMPONENTS
    from distsim.analysis.plots.forces import loads_figure
    from distsim.files.logs import as_text

    total = loads.force.sum(axis=0).tolist()
    summary = {
        "All walls": f"({total[0]:.6g}, {total[1]:.6g}, {total[2]:.6g}) N",
        "Weight": shown(loads.weight, "N"),
        "Averaged": "from {:.6g} to {:.6g} s; forces in N, and torques in N m about each pivot".format(
            *loads.times
        ),
    }
    if loads.parts_weight > 0:
        summary["Weight"] += f", of which machine parts are {loads.parts_weight:.6g} N"
    for drive in loads.drives:
        summary[f"Drive of {drive.wall}"] = f"{drive.torque:.6g} N m, and {drive.power:.6g} W"
    columns = dict(zip(COMPONENTS, loads.force.T.tolist() + loads.torque.T.tolist(), strict=True))
    values = {
        "total_force": total,
        "weight": loads.weight,
        "parts_weight": loads.parts_weight,
        "times": loads.times,
        "drives": [asdict(drive) for drive in loads.drives],
        "walls": records({"wall": loads.names, **columns}),
    }
    table = {"wall": [as_text(name) for name in loads.names], **columns}
    return Answer(summary, values, table, lambda: loads_figure(loads), "walls")


def _pressure(result: WallPressure) -> Answer:
    from distsim.analysis.plots.forces import pressure_figure

    summary = {
        "Janssen": f"K = {result.stress_ratio:.4g}, wall friction {result.fitted_friction:.4g}",
        "Saturation": f"{shown(result.saturation_pressure, 'Pa')}, over {shown(result.decay_depth, 'm')}",
        "Mobilised": f"shear over pressure is {result.mobilised_friction:.4g}",
        "Bed": f"{result.bulk_density:.5g} kg/m^3, depths from {result.axis} = {result.surface:.5g} m",
    }
    if result.surcharge:
        summary["Surcharge"] = (
            f"{result.surcharge:.5g} Pa from lids, rods and baffles, which the fit includes"
        )
    if not result.fitted_friction:
        summary["Janssen"] = f"K = {result.stress_ratio:.4g}; no wall friction can be fitted"
        summary["Saturation"] = "not approached: the pressure grows in proportion to depth"
    values = {
        name: getattr(result, name)
        for name in ("mobilised_friction", "bulk_density", "surface", "surcharge", "frames")
    }
    values["janssen"] = {name: getattr(result, name) for name in _JANSSEN}
    stresses = {name: getattr(result, name) for name in ("pressure", "shear", "fitted")}
    table = {"lo": result.edges[:-1], "hi": result.edges[1:], **stresses}
    return Answer(summary, values, table, lambda: pressure_figure(result), "profile")
