import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from in_process import command_runner
from synthetic_beds import FLOOR, lattice_in_tube, scene_with, table_of, tube, write_run

from distsim.analysis.pictures import run_logs, write_report
from distsim.files.logs import STEP_COLUMNS

LABEL = "</script><img src=x onerror=alert(1)><!--"
WALL = '<b id="bold">"wall" &amp;</b>'
SUMMARY = {
    "steps": 40,
    "unconverged_steps": 3,
    "ranks": 2,
    "device": "cpu",
    "contact_sweeps": 1234567,
    "seconds": {"total": 8.0, "solver": 2.0},
    "notes": ['Outlet "<b>" is jammed.'],
}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def write_log(folder, residuals, tail=""):
    lines = (f"{k},{k / 100},9,20,5,{residual},1e-5,0.5\n" for k, residual in enumerate(residuals, 1))
    (folder / "log.csv").write_text(",".join(STEP_COLUMNS) + "\n" + "".join(lines) + tail)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    bed = table_of(lattice_in_tube(0.3, layers=16))
    bed = replace(bed, type=1 + np.arange(len(bed), dtype=np.int32) % 2)
    scene = scene_with([FLOOR, tube(0.3, name=WALL)], labels=["fuel", LABEL])
    folder = write_run(tmp_path_factory.mktemp("report") / "<i>run", [bed], scene)
    write_log(folder, np.geomspace(1, 1e-4, 40))
    (folder / "summary.json").write_text(json.dumps(SUMMARY))
    write_report(folder, folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def browsing(report):
    """The page, and every request, error and dialog since it began to load."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        page, events = browser.new_page(viewport={"width": 600, "height": 600}, offline=True), []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(report.as_uri())
        yield page, events
        browser.close()


def test_the_runs_notes_are_shown_as_text(report):
    assert "Outlet &quot;&lt;b&gt;&quot; is jammed." in report.read_text()


def picture(page):
    page.wait_for_selector("#view[aria-busy=false]")
    return page.locator("#view").evaluate("canvas => canvas.toDataURL()")


def test_the_page_loads_every_section_with_no_request_or_error(browsing, report):
    page, events = browsing
    picture(page)
    assert events == [report.as_uri()]
    assert page.locator("h2").all_inner_texts() == ["Bodies", "Porosity", "Convergence", "Timings", "Scene"]
    assert page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth > 0)") == [True] * 3
    assert "solver 2.00 25%" in " ".join(page.inner_text("#timings").split())
    assert "In 3 of 40 steps" in page.inner_text("body")


def test_names_stay_text(browsing):
    page, _ = browsing
    assert page.inner_text("h1") == "<i>run"
    assert WALL in page.inner_text("#scene")
    assert LABEL in page.inner_text("#scene") and LABEL in page.inner_text("#key")
    assert page.locator("#bold, i, img[src=x]").count() == 0


def test_dragging_turns_the_view_and_hovering_does_not(browsing):
    page, _ = browsing
    before = picture(page)
    page.locator("#view").hover()
    assert picture(page) == before
    page.mouse.down()
    page.mouse.move(420, 300)
    page.mouse.up()
    assert picture(page) != before
    page.click("#reset")
    assert picture(page) == before


def test_each_control_changes_the_view(browsing):
    page, _ = browsing
    seen = {picture(page)}
    for act in (
        lambda: page.select_option("#cut", "half"),
        lambda: page.uncheck("#walls"),
        lambda: page.press("#view", "+"),
        lambda: page.select_option("#field", "z (m)"),
    ):
        act()
        seen.add(picture(page))
    page.select_option("#field", "Type")
    assert len(seen) == 5


def test_a_long_log_keeps_its_spike_and_drops_an_unfinished_line(tmp_path):
    write_log(tmp_path, np.where(np.arange(20_000) == 12_345, 7, 1e-3), tail="20001,200.0")
    low, high, is_thinned = run_logs._read_log(tmp_path / "log.csv")
    assert is_thinned and len(high) <= 1000
    assert (low[:, 1].max(), high[:, 1].max(), high[-1, 0]) == (1e-3, 7, 200)


def test_a_run_that_has_just_begun_and_a_particle_file_get_what_there_is(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    distsim = command_runner(capsys)
    write_log(write_run(tmp_path / "run", [table_of([])], scene_with()), [])
    distsim("report run")
    page = (tmp_path / "run/report.html").read_text()
    assert all(text in page for text in ("holds no bodies", "no readable log.csv", "still going", "graphite"))
    (tmp_path / "bed.csv").write_text("x,y,z,radius\n0,0,0,0.03\n")
    distsim("report bed.csv")
    page = (tmp_path / "bed-report.html").read_text()
    assert "<canvas" in page and "Timings" not in page
    assert "Use .html" in distsim("report run -o x.pdf", status=2).err
