"""What a run leaves in its folder: snapshots, logs and a summary."""
