"""fuzzysel list"""

import click

from fuzzysel.core.registry import REGISTRY
from fuzzysel.datasets.catalog import CATALOG

_KINDS = ["selectors", "classifiers", "regressors", "datasets", "generators", "protocols", "metrics", "tests"]


@click.command("list")
@click.argument("kind", type=click.Choice(_KINDS), required=False, metavar=f"[{'|'.join(_KINDS)}]")
def list_names(kind: str | None) -> None:
    """List what can be named in a command or a config."""
    kinds = [kind] if kind else _KINDS
    click.echo("\n\n".join(map(_format_section, kinds)))


def _format_section(kind: str) -> str:
    if kind == "datasets":
        descriptions = _describe_datasets()
    else:
        descriptions = {name: entry.summary for name, entry in REGISTRY[kind.removesuffix("s")].items()}
    name_width = max(map(len, descriptions))
    lines = [f"  {name:{name_width}}  {description}" for name, description in descriptions.items()]
    return "\n".join([kind.capitalize(), *lines])


def _describe_datasets() -> dict[str, str]:
    descriptions = {}
    for name, entry in CATALOG.items():
        dimensions = f"{entry.rows:6,} rows {entry.features:6,} features"
        classes = f"{len(entry.classes):2} classes" if entry.classes else ""
        availability = "bundled" if entry.is_bundled or entry.sklearn else "downloaded"
        descriptions[name] = f"{dimensions}  {entry.task:14} {classes:10}  {availability}"
    return descriptions
