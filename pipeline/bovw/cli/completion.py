"""Tab completion: `bovw -sc install=bash` prints Hydra's script, which then calls `bovw -sc query=bash`."""

import argparse
import os
from contextlib import suppress

from bovw.cli.settings import add_settings, read_request
from bovw.config.compose import Request
from bovw.config.shell import shell_completion
from bovw.errors import InputError, check_choice


def complete(action: str, commands: list[str]) -> None:
    check_choice("--shell-completion", action.partition("=")[0], ["install", "uninstall", "query"])
    if not action.startswith("query="):
        shell_completion(Request(), action)
        return
    line = os.environ.get("COMP_LINE", "")
    words = line.split()[1:]
    last_word = words.pop() if words and not line.endswith(" ") else ""
    if not words:
        print(*(name for name in commands if name.startswith(last_word)), sep="\n")
    elif words[0] in ("run", "sweep") and not last_word.startswith("-"):
        parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
        add_settings(parser)
        with suppress(InputError, argparse.ArgumentError):  # The shell then offers file names.
            arguments = parser.parse_known_intermixed_args(words[1:])[0]
            shell_completion(read_request(arguments, sweeping=True), action, last_word)
