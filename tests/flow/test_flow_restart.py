from emulation.comparison import assert_emulation_matches_cpu
from flow_scenes import boulder_circuit, circuit, engine_of, restored, state_of

from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets


def test_a_restart_at_any_step_of_a_wide_bodys_round_changes_nothing():
    whole, broken, events = engine_of(boulder_circuit()), engine_of(boulder_circuit()), []
    for _ in range(60):
        whole.step()
        broken.step()
        events.append(broken.stage(InletsAndOutlets).take_events())
        broken = restored(broken, broken.model.world)
    assert state_of(broken, events) == state_of(whole, [])


def test_the_emulated_gpu_feeds_and_drains_as_the_cpu_does():
    reports, _ = assert_emulation_matches_cpu(circuit(mass_rate=15, rate=None), 20)
    assert {report["bodies"] for report in reports[5:]} == {47, 48}  # Each is out for one step.
