"""The distsim command."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from distsim.cli import reporting
from distsim.errors import DistsimError, LaunchError, describe_memory_error


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if list(sys.argv[1:] if arguments is None else arguments)[:1] == ["run"]:
        # Held until `run` has its handlers: a scheduler's signal during the imports would kill the job.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGUSR1, signal.SIGTERM))
    if arguments is None:
        _use_utf8()
    from distsim.cli.app import app

    @cache  # Each is printed once.
    def print_warning(message: str) -> None:
        if reporting.is_first_rank():
            print(f"warning: {message}", file=sys.stderr, flush=True)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_warning(str(message))
        try:
            # Typer prints usage errors itself in standalone mode, and only the first rank should.
            status = app(arguments, prog_name="distsim", standalone_mode=reporting.is_first_rank())
        except DistsimError as error:
            status = reporting.report_failure(str(error), error.exit_status, isinstance(error, LaunchError))
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            status = reporting.report_failure(f"{place}{error.strerror or error}", 1)
        except MemoryError as error:
            status = reporting.report_failure(describe_memory_error(error), 1)
        except Exception as error:
            if not hasattr(error, "exit_code"):
                raise
            status = error.exit_code
    sys.exit(status or 0)


def _use_utf8() -> None:
    """Scenes are UTF-8, whatever the locale."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Python could neither open a file that a scene names, nor match an argument with a name in one.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
