"""Run one experiment: from labelled images to a comparison of classifiers, a report and a model.

  bovw run                                    the demo
  bovw run dataset.path=photos                a folder of class folders, an archive or a label table
  bovw run my.yaml vocabulary.size=400        a file of settings, and one more over it
  bovw run encoding=fisher classifiers=[svm,ridge] classifiers.svm.C=10

`bovw run --cfg job` prints every key with its value.
"""

import argparse

from bovw.cli import sweep
from bovw.cli.settings import add_settings, print_config, read_request, show_hydra
from bovw.experiment.estimate import dry_run
from bovw.experiment.run import run_config
from bovw.results.summary import run_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace) -> int:
    request = read_request(arguments, sweeping=arguments.multirun)
    if show_hydra(arguments, request):
        return 0
    if arguments.multirun or request.is_multirun:
        return sweep.main(arguments)
    config = request.single_config()
    if arguments.cfg or arguments.dry_run:
        print_config(config)
        if arguments.dry_run:  # As a comment, so that the output is still a config.
            print("#", *dry_run([config]).splitlines())
        return 0
    run = run_config(config)
    print(f"{run_summary(run.result)}\n\nResults are in {run.folder}")
    return 0
