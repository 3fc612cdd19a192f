"""Views that a user added to an output directory's config.yaml, which the next run must preserve."""

import json
from contextlib import suppress
from pathlib import Path

from fuzzysel.config.experiment import parse_views
from fuzzysel.config.files import load_config
from fuzzysel.config.views import View
from fuzzysel.core.results import Results
from fuzzysel.core.spec import compute_digest

_MAX_STEM_LENGTH = 70  # so that a name with a suffix is still a valid view name


def read_added_views(directory: Path) -> list[View]:
    """Read the views in the config.yaml of `directory` that its last run did not write.

    An unreadable config.yaml raises an InputError, so that it is not overwritten.
    """
    config_path = directory / "config.yaml"
    if not config_path.exists():
        return []
    views = parse_views(load_config(config_path), str(config_path))
    recorded_digests = []
    with suppress(OSError, ValueError):
        recorded_digests = json.loads((directory / "run.json").read_bytes()).get("views", [])
    return [view for view in views if compute_digest(view.model_dump()) not in recorded_digests]


def merge_added_views(results: Results, added_views: list[View]) -> None:
    """Append `added_views` to the views in `results.config`, renaming any whose name is in use."""
    run_views = parse_views(results.config)
    results.record["views"] = [
        compute_digest(view.model_dump()) for view in run_views if view not in added_views
    ]
    for view in added_views:
        if view in run_views:
            continue
        used_names = {other["name"] for other in results.config["views"]}
        name = view.name
        while name in used_names:
            name = f"{name[:_MAX_STEM_LENGTH]}-added"
        results.config["views"].append(view.to_config(results.model_column) | {"name": name})
