"""Where the shipped files, the user's cache and the receipts of written files are."""

from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent


def shipped(name: str) -> Path:
    """Return `conf` or `datasets`, which a wheel holds inside the package and a checkout at its top."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parents[1] / name


def default_cache_dir() -> Path:
    return platformdirs.user_cache_path("bovw")


def receipts_dir() -> Path:
    return platformdirs.user_state_path("bovw") / "receipts"
