from emulation.comparison import assert_emulation_matches_cpu

reports, counts = assert_emulation_matches_cpu(scene, steps=20)
