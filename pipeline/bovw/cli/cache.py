"""Show what the stage cache holds, or remove some of it. Whatever is removed is made again when needed.

bovw cache
bovw cache --prune cache.max_gb=2           keep the 2 GB that were used last
bovw cache --clear --datasets cache.dir=scratch/cache
"""

import argparse

from bovw.cli.settings import split_settings
from bovw.config.compose import Request
from bovw.execution.cache import Cache
from bovw.overwriting import drop_spent_receipts
from bovw.results.tables import aligned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "settings",
        nargs="*",
        metavar="key=value",
        help="cache.dir and cache.max_gb, or a config file with them",
    )
    parser.add_argument(
        "--prune", action="store_true", help="remove the least recently used, down to cache.max_gb"
    )
    parser.add_argument("--clear", action="store_true", help="remove the results of every stage")
    parser.add_argument("--datasets", action="store_true", help="remove downloaded and unpacked data sets")


def main(arguments: argparse.Namespace) -> None:
    settings = Request.read(*split_settings(arguments.settings)).composed().config.cache
    cache, freed = Cache(settings.folder), 0
    if arguments.prune or arguments.clear:
        freed += cache.prune(0 if arguments.clear else settings.max_bytes)
        drop_spent_receipts()
    if arguments.datasets:
        freed += cache.remove_datasets()
        for entry in cache.dataset_entries():
            print(f"Kept {entry}: it has been changed, or bovw has no record of writing it.")
    if arguments.prune or arguments.clear or arguments.datasets:
        print(f"Freed {_size(freed)}.")
    usage = cache.usage()
    if not usage:
        print(f"The cache in {cache.folder} is empty.")
        return
    usage["total"] = sum(files for files, _ in usage.values()), sum(size for _, size in usage.values())
    rows = [[stage, f"{files:,}", _size(size)] for stage, (files, size) in usage.items()]
    print(f"The cache in {cache.folder} keeps up to {settings.max_gb:g} GB, besides data sets.\n")
    print(aligned([["stage", "files", "size"], *rows]))


def _size(count: int) -> str:
    return f"{count / 2**30:.2f} GB" if count >= 2**30 else f"{count / 2**20:.1f} MB"
