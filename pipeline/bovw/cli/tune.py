"""Find the best model within a time. It chooses on validation, and then scores the test images.

  bovw tune dataset.path=photos time=120          in seconds
  bovw tune dataset.path=photos time=600          the same again goes on from there
  bovw tune my.yaml limits.predict_ms=10 limits.model_mb=20

A setting that you give, such as encoding=histogram, is held fixed. Ctrl-C ends with the best so far.
"""

import argparse
import time

from bovw.cli.settings import add_settings, print_config, read_request, show_hydra
from bovw.errors import InputError
from bovw.experiment.tuning.tune import dry_tuning, run_tuning
from bovw.results.summary import run_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace) -> None:
    if arguments.multirun:
        raise InputError("bovw tune chooses its own trials, and has no --multirun. Use bovw sweep.")
    request = read_request(arguments, sweeping=False)
    if show_hydra(arguments, request):
        return
    if arguments.cfg:
        print_config(request.single_config("tune"))
    elif arguments.dry_run:
        print(dry_tuning(request))
    else:
        # So far this process has only imported, on one thread.
        run = run_tuning(request, spent=time.thread_time() if arguments.own_process else 0.0)
        print(f"{run_summary(run.result)}\n\nResults are in {run.folder}")
        print(f"To repeat the winner: bovw run {run.folder / 'best.yaml'}")
