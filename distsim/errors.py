"""Failures that the command line reports in one message, each with its exit status."""


class DistsimError(Exception):
    """A failure whose message says what happened and what to do about it."""

    exit_status = 1


class InputError(DistsimError, ValueError):
    """Bad input. The message names the file, the place and the remedy."""

    exit_status = 2


class LaunchError(InputError):
    """The launched processes do not form one world, so each of them raises this."""


class DivergenceError(DistsimError):
    """The solution stopped being finite. The message names the step and the body."""


class CrushError(DistsimError):
    """A wall or a motor leaves the bodies no room. The run has stopped before the step that it names."""


def describe_memory_error(error: MemoryError) -> str:
    return f"Memory ran out. Use fewer bodies, or more nodes. {error}".strip()
