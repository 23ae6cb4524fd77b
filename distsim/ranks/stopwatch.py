"""Where a rank's time goes."""

from __future__ import annotations

from time import perf_counter


class Stopwatch:
    """Charges time to one stage at a time: `with stopwatch("solver"): ...`. Stages may nest, and the
    inner one's time is then not the outer one's."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(("motion", "collision", "solver", "exchange", "output"), 0.0)
        self._stages: list[str] = []
        self._since = 0.0

    def reset(self) -> None:
        self.seconds = dict.fromkeys(self.seconds, 0.0)

    def __call__(self, stage: str) -> Stopwatch:
        self._charge()
        self._stages.append(stage)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._charge()
        self._stages.pop()

    def _charge(self) -> None:
        now = perf_counter()
        if self._stages:
            self.seconds[self._stages[-1]] += now - self._since
        self._since = now
