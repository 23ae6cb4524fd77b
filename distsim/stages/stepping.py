"""The stages that move bodies and joints, and find the next step's contacts."""

from dataclasses import asdict, replace

from distsim.bodies.motion import Envelopes
from distsim.fields import Columns
from distsim.files.migrations import without_rebounds
from distsim.stages.stage import Memory, SavedState, Stage

POSE = "bodies.position", "bodies.orientation"


class AddTurningDetours(Stage):
    """As `AddDetours`, for the turns of wide shapes among spheres."""

    reads, writes = ("slots.motion",), ("slots.shift",)

    def run(self) -> None:
        state, slots = self.state, self.graph.slots
        if state.fastest_impact and slots.wide:
            paths = state.detours[slots.first_turn : slots.first_dummy, :3]
            slots.turns[:, :3] += paths - slots.motion[: slots.wide, 3:6] * self.clock.step


class Integrate(Stage):
    reads = "slots.motion", "slots.shift"
    writes = *POSE, "bodies.motion", "bodies.allowance"

    def run(self) -> None:
        self.state.motion.integrate(self.graph.slots, self.clock.step)


class PrepareJoints(Stage):
    reads = *POSE, "bodies.motion"

    def run(self) -> None:
        with self.model.stopwatch("solver"):
            self.state.require_mechanisms().prepare(self.clock.step)


class CloseJoints(Stage):
    """Moves jointed bodies back on to their joints, and sums the joints' loads."""

    writes = POSE

    def run(self) -> None:
        self.state.require_mechanisms().finish_step(self.clock.step)

    def save(self, saved: SavedState) -> None:
        saved.values["mechanisms"] = self.state.require_mechanisms().save()

    def restore(self, saved: SavedState) -> None:
        self.state.require_mechanisms().restore(saved.values["mechanisms"])


class AdvanceClock(Stage):
    def run(self) -> None:
        state, clock = self.state, self.clock
        state.began, ended = clock.time, clock.time + clock.step
        clock.advance(max(state.survey.fastest, state.wall_speeds.fastest(ended, ended + clock.period)))
        longest = min(state.longest_step, state.forced_step)
        if not clock.shorten(longest):
            clock.lengthen(longest)


class DetectContacts(Stage):
    """It also completes an edit, and moves bodies between ranks."""

    writes = "bodies", "slots", "rows"  # A rebuild reorders or replaces them all.

    def run(self) -> None:
        state, memory = self.state, self.state.memory
        with self.model.stopwatch("collision"):
            state.contacts = state.detection.detect(memory.fastest, memory.mean_speed, memory.last_step)

    def resume(self, envelopes: Envelopes, history: Columns) -> None:
        """Find the contacts with these impulses, as if a step had left them."""
        state = self.state
        contacts = state.detection.resume(envelopes, history, state.memory.last_step)
        state.contacts = replace(contacts, preloaded=self.model.world.any(bool(history["impulse"].any())))

    def save(self, saved: SavedState) -> None:
        detection = self.state.detection
        saved.values.update(envelopes=asdict(detection.envelopes), memory=asdict(self.state.memory))
        saved.values["impulse_layout"] = self.model.laws.impulse_layout
        saved.tables["impulses"] = detection.export_history()

    def restore(self, saved: SavedState) -> None:
        self.state.memory = Memory(**saved.values["memory"])
        laws = self.model.laws
        history = without_rebounds(saved.tables.pop("impulses"), laws.force_fields, laws.impulse_fields)
        self.resume(Envelopes(**saved.values["envelopes"]), history)
