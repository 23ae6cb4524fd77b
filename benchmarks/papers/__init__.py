"""The experiments of the five papers that distsim is built on. README.md has the results."""
