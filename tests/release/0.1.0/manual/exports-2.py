from distsim.analysis import export_frame, open_run

result = export_frame(open_run("runs/pebble-bed")[-1], "core.pbed", remove_overlap=True)
print(result.largest_move, result.notes)  # in metres; what the command prints
