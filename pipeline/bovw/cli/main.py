"""The `bovw` command. Each subcommand is a module with `add_arguments(parser)` and `main(arguments)`."""

import argparse
import atexit
import gc
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from importlib import import_module

from bovw.errors import InputError, check_choice, message_of
from bovw.overwriting import guarded

COMMANDS = {
    "run": "run one experiment; with no arguments, the demo",
    "tune": "find the best model within a time",
    "sweep": "run an experiment for each combination of values",
    "report": "compare finished runs",
    "audit": "say what is in a data set, and what is wrong with it",
    "predict": "label images with a saved model",
    "evaluate": "score a saved model on a labelled data set",
    "explain": "show where in an image a model finds its evidence",
    "apply": "run filters, pyramids, and edge, corner, line or keypoint detectors on an image",
    "match": "find one image in another",
    "regress": "fit least squares or ridge regression to a table",
    "cache": "show or prune the stage cache",
}
_INTERRUPTED = 130
_GRACE_SECONDS = 1.2


def main(argv: Sequence[str] | None = None) -> int:
    own_process = argv is None
    if own_process:
        _reopen_closed_streams()
        _exit_soon_after_ctrl_c(presses=2 if sys.argv[1:2] == ["tune"] else 1)
        _collect_garbage_seldom()
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot hold every class or file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(argv, own_process)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit.
        return 141
    except (InputError, OSError, MemoryError) as error:
        print(f"bovw: error: {message_of(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("bovw: interrupted", file=sys.stderr)
        return _INTERRUPTED


def _dispatch(argv: list[str], own_process: bool) -> int:
    if not argv or argv[0] in ("-h", "--help"):
        print("usage: bovw COMMAND [ARGUMENT ...]\n\nBag-of-visual-words image recognition on a CPU.\n")
        print(*(f"  {name:10}{summary}" for name, summary in COMMANDS.items()), sep="\n")
        print("\n`bovw COMMAND --help` says more.")
        print('For tab completion, run: eval "$(bovw -sc install=bash)"')
        return 0
    if argv[0] == "--version":
        from importlib.metadata import version

        print("bovw", version("bovw"))
        return 0
    if not {"-sc", "--shell-completion"}.isdisjoint(argv):
        from bovw.cli.completion import complete

        complete(argv[-1], list(COMMANDS))
        return 0
    check_choice("The command", argv[0], COMMANDS)
    command = import_module(f"bovw.cli.{argv[0]}")
    parser = argparse.ArgumentParser(
        f"bovw {argv[0]}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        conflict_handler="resolve",  # A command may have a --help of its own.
    )
    command.add_arguments(parser)
    parser.set_defaults(force=False, own_process=own_process)
    if argv[0] != "cache":
        parser.add_argument(
            "--force",
            "--overwrite",
            action="store_true",
            help="replace a file even if bovw did not write it, or it has been changed since",
        )
    arguments = parser.parse_intermixed_args(argv[1:])
    with guarded(argv[0], arguments.force):
        return command.main(arguments) or 0


def _reopen_closed_streams() -> None:
    """Else the next file takes a closed stream's number, and gets what libraries and workers print."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, errors="backslashreplace")  # noqa: PTH123, SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def _collect_garbage_seldom() -> None:
    """Imports make a million objects and no garbage. Searching them, also at exit, costs half a second."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _exit_soon_after_ctrl_c(presses: int) -> None:
    """Python waits for compiled code, where one call can take minutes. No file is ever half written."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def watch() -> None:
        for _ in range(presses):
            while reader.recv(1)[0] != signal.SIGINT:
                pass
        time.sleep(_GRACE_SECONDS)
        os._exit(_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
