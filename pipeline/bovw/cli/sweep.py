"""Run an experiment for each combination of values, and rank the trials on validation.

  bovw sweep dataset.path=photos vocabulary.size=100,400,1600 classifiers.svm.kernel=chi2,linear
  bovw sweep my.yaml 'seed=range(3)' hydra/launcher=joblib
  bovw sweep my.yaml --dry-run                the trials, the stages that they share, and the cost
  bovw sweep my.yaml trials=30 'vocabulary.size=tag(log,int(interval(64,4096)))'      an adaptive search

A file may hold the swept keys under `sweep:`. The same command resumes an interrupted sweep.
"""

import argparse

from bovw.cli.settings import add_settings, print_config, read_request, show_hydra
from bovw.experiment.sweep import dry_sweep, planned, run_sweep


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace) -> int:
    request = read_request(arguments, sweeping=True)
    if show_hydra(arguments, request):
        return 0
    if arguments.dry_run:
        print(dry_sweep(request))
        return 0
    if arguments.cfg:
        for plan in planned(request):
            if plan.config:
                print(f"--- # {ascii(plan.title)[1:-1]}")
                print_config(plan.config)
        return 0
    folder, leaderboard = run_sweep(request)
    print(leaderboard.text(opening=True), end="\n\n")
    if winner := leaderboard.winner:
        print(f"The winner, with its model, is in {winner.folder}")
    print(f"Results are in {folder}")
    return int(any(trial.error for trial in leaderboard.trials))
