"""Draw a settled bed beside its radial porosity: python docs/images/pebble_bed.py RUN PICTURE.png"""

import sys
import tempfile
from pathlib import Path

from PIL import Image

from distsim.analysis import open_run, porosity
from distsim.analysis.pictures import render
from distsim.analysis.plots.voids import profile_figure

run, output = sys.argv[1:]
frame = open_run(run)[-1]
result = porosity(frame, profile="radial", bins=160)
figure = profile_figure(frame, result, result.profile)
figure.set_size_inches(7, 5.8)

with tempfile.TemporaryDirectory() as folder:
    render(frame, Path(folder, "bed.png"), size=700)
    figure.savefig(Path(folder, "plot.png"), dpi=115)
    with Image.open(Path(folder, "bed.png")) as bed, Image.open(Path(folder, "plot.png")) as plot:
        page = Image.new("RGB", (bed.width + plot.width, bed.height), "white")
        page.paste(bed, (0, 0))
        page.paste(plot, (bed.width, (bed.height - plot.height) // 2))
page.thumbnail((1200, 1200), Image.Resampling.LANCZOS)
page.quantize(256, Image.Quantize.FASTOCTREE).save(output, optimize=True)
