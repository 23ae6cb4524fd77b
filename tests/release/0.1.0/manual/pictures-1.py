from distsim import open_run
from distsim.analysis.pictures import render, write_report

run = open_run("runs/pebble-bed")
render(run[-1], "bed.png", colour="r", cut="half")
render(run[::2], "pour.gif", colour="z", colour_frame=run[0])
write_report("runs/pebble-bed", "report.html")
