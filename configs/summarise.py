"""Evaluate the papers' claims, and write the README pages of a results directory.

python -m configs.summarise results            # results/README.md, from all four papers
python -m configs.summarise results shen2018   # results/shen2018/README.md
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import click
import pandas as pd

from configs.verdicts import Headline, Verdict, format_markdown_table
from fuzzysel import InputError, Results
from fuzzysel.reports.formats.markdown import render_markdown
from fuzzysel.reports.published_values import PublishedValue, filter_by_verdict
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text import published
from fuzzysel.reports.views.published import PublishedValueTables

PAPERS = ("shen2018", "salem2020", "maji2010", "xu2019")
RUN_LABELS = tuple(label.capitalize() for label in published.RUN_LABELS.values())
_RECOVERY_PAGE = "passemiers2023/README.md"
_VERDICT_RULE = (
    "A claim holds in at least nine of ten cases, fails in fewer than half, and otherwise holds partly."
)


class Paper:
    """A paper's claims, and the results of each of its configs.

    Parameters
    ----------
    name : str
        One of `PAPERS`. The docstring of configs/`name`/claims.py holds the paper's title and its caveat.
    root : Path
        The results directory, which holds an output directory `name`/CONFIG for each config.
    """

    def __init__(self, name: str, root: Path) -> None:
        self.name = name
        self.directory = root / name
        self._module = import_module(f"configs.{name}.claims")
        self.title, self.caveat = (
            " ".join(part.split()) for part in inspect.getdoc(self._module).split("\n\n")
        )
        configs = sorted((Path(__file__).parent / name).glob("*.yaml"))
        self.results = {config.stem: Results.read(self.directory / config.stem) for config in configs}
        self.runs = {config: RunResults(results) for config, results in self.results.items()}
        self.value_tables = {
            config: PublishedValueTables(run)
            for config, run in self.runs.items()
            if len(run.results.comparison)
        }

    def get_runs(self, config: str) -> tuple[Results, Results]:
        """Return the results of `config` under the paper's protocol and leak-free. They are equal if nothing leaks."""
        results = self.results[config]
        return results.as_published or results, results

    def evaluate_claims(self) -> dict[str, list[Verdict]]:
        """Map each claim's text to its verdicts under the paper's protocol and leak-free."""
        return {inspect.getdoc(claim): self._evaluate_claim(claim) for claim in self._module.CLAIMS}

    def _evaluate_claim(self, claim: Callable[..., Verdict]) -> list[Verdict]:
        runs = [self.get_runs(name.replace("_", "-")) for name in inspect.signature(claim).parameters]
        return [claim(*results) for results in zip(*runs, strict=True)]

    def group_published_values(self) -> dict[str, list[PublishedValue]]:
        """Group the published values into those of the paper's own method and the others. No group is empty."""
        groups: dict[str, list[PublishedValue]] = {"Its own method": [], "The others": []}
        for tables in self.value_tables.values():
            for value in tables.values:
                is_proposed = value.keys["selector"] == self._module.PROPOSED
                groups["Its own method" if is_proposed else "The others"].append(value)
        return {label: values for label, values in groups.items() if values}

    def compare_examples(self) -> pd.DataFrame:
        """Compare the paper's worked examples with ours. The table is empty if it has no examples.py."""
        module_name = f"configs.{self.name}.examples"
        return import_module(module_name).compare_examples() if find_spec(module_name) else pd.DataFrame()

    def tabulate_accuracies(self) -> pd.DataFrame:
        """Tabulate the headline accuracies in the paper and in both runs."""
        rows = [self._build_accuracy_row(headline) for headline in self._module.HEADLINES]
        return pd.DataFrame(rows, columns=["Paper", "Accuracy (%)", "Published", *RUN_LABELS])

    def _build_accuracy_row(self, headline: Headline) -> list[str]:
        query = f"metric == 'accuracy' and dataset != '' and {headline.query}"
        published_accuracies = self.results[headline.config].comparison.query(query)["published"]
        values = [
            published_accuracies,
            *(run.summary.query(query)["mean"] for run in self.get_runs(headline.config)),
        ]
        cells = [f"{100 * accuracies.mean():.1f}" if len(accuracies) else "" for accuracies in values]
        return [self.title.split()[0].rstrip(","), headline.label, *cells]

    def format_file_links(self) -> str:
        """Format a Markdown list of links to each config's tables and figures."""
        lines = []
        for config, results in self.results.items():
            paths = []
            for view in results.config["views"]:
                is_table = view.get("kind", "table") == "table"
                paths.append(f"tables/{view['name']}.md" if is_table else f"figures/{view['name']}.png")
            if config in self.value_tables:
                paths.append("tables/comparison.md")
            links = ", ".join(f"[{Path(path).stem}]({config}/{path})" for path in paths)
            lines.append(f"- `{config}.yaml`: {links}")
        lines += [f"- [{page.stem}]({page.name})" for page in sorted(self.directory.glob("*-*.md"))]
        return "\n".join(lines)


def render_paper_page(paper: Paper) -> str:
    """Render a paper's page: the verdicts on its published values and on its claims, and links to all tables."""
    rows = []
    for claim, verdicts in paper.evaluate_claims().items():
        rows.append([claim, *(f"**{verdict.status}**, {verdict.evidence}" for verdict in verdicts)])
    return _join_paragraphs(
        f"# {paper.title}",
        *_format_repeat_warnings([paper]),
        paper.caveat,
        *_render_published_values(paper),
        *_render_examples(paper),
        "## Claims",
        format_markdown_table(pd.DataFrame(rows, columns=["Claim", *RUN_LABELS])),
        _VERDICT_RULE,
        "## Our tables and figures",
        paper.format_file_links(),
    )


def _render_published_values(paper: Paper) -> list[str]:
    """Render the verdict counts and the mismatches of each config, after a link to all of its values."""
    paragraphs = ["## Published values"] if paper.value_tables else []
    for config, tables in paper.value_tables.items():
        paragraphs.append(
            f"In `{config}.yaml`, {published.format_verdict_counts(tables.values)}."
            f" **[All {len(tables.values)} values beside ours]({config}/tables/comparison.md)** gives each"
            " difference, tolerance and verdict, and why a value is not comparable."
        )
        counts = replace(tables.build_counts_table(), notes=tables.build_method_notes())
        for table in filter(None, [counts, tables.build_mismatch_table()]):
            paragraphs.append(render_markdown(table).decode().strip())
    return paragraphs


def _render_examples(paper: Paper) -> list[str]:
    examples = paper.compare_examples()
    return ["## Worked examples", format_markdown_table(examples)] if len(examples) else []


def render_index_page(papers: list[Paper]) -> str:
    """Render results/README.md, which summarises all `papers`."""
    parts = [
        "# The four papers, regenerated",
        *_format_repeat_warnings(papers),
        "Written by `make papers`. We run each paper twice. The *paper's protocol* is the one that we infer for it, "
        "in which test rows help to select features or settings. *Leak-free* differs in that alone. Verdicts are "
        "under the paper's protocol, with the leak-free one in brackets if it differs. "
        "[docs/papers.md](../docs/papers.md) has our readings.",
        format_markdown_table(pd.concat(paper.tabulate_accuracies() for paper in papers)),
        *map(_render_paper_summary, papers),
    ]
    if (papers[0].directory.parent / _RECOVERY_PAGE).is_file():
        parts.append(
            f"[Passemiers et al. (2023)]({_RECOVERY_PAGE}) is compared with ours by `make passemiers2023`."
        )
    return _join_paragraphs(*parts)


def _render_paper_summary(paper: Paper) -> str:
    """Render a paper's section of the index page, with its claims grouped by their status under its protocol."""
    lines = [f"**[{paper.title}]({paper.name}/README.md).** {paper.caveat}"]
    for label, values in paper.group_published_values().items():
        counts = published.format_verdict_counts(values)
        if n_close := sum(value.is_within_tolerance for value in filter_by_verdict(values, "not comparable")):
            counts += f", though {n_close} of those are within tolerance"
        lines.append(f"- *{label}:* {counts}.")
    links = []
    for config, tables in paper.value_tables.items():
        links.append(f"[{len(tables.values)} in `{config}.yaml`]({paper.name}/{config}/tables/comparison.md)")
    if n_examples := len(paper.compare_examples()):
        links.append(f"[{n_examples} in worked examples]({paper.name}/README.md#worked-examples)")
    if links:
        lines.append(f"- *Each published value beside ours, with its verdict:* {', '.join(links)}.")
    verdicts = paper.evaluate_claims()
    for status in ("holds", "partly", "fails", "undecided"):
        claims = [
            claim if leak_free.status == status else f"{claim} (leak-free: {leak_free.status})"
            for claim, (under_protocol, leak_free) in verdicts.items()
            if under_protocol.status == status
        ]
        if claims:
            lines.append(f"- *{status.capitalize()}:* {'. '.join(claims)}.")
    return "\n".join(lines)


def _format_repeat_warnings(papers: list[Paper]) -> list[str]:
    runs = [run for paper in papers for run in paper.runs.values()]
    return [f"**{warning}**" for warning in published.describe_repeat_limit(runs, has_verdicts=True)]


def _join_paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("name", type=click.Choice(PAPERS), required=False)
def main(root: Path, name: str | None) -> None:
    """Write ROOT/NAME/README.md, or with no NAME the index page, ROOT/README.md."""
    try:
        page = (
            render_paper_page(Paper(name, root))
            if name
            else render_index_page([Paper(paper_name, root) for paper_name in PAPERS])
        )
    except InputError as error:
        raise click.ClickException(str(error)) from None
    path = root / (name or "") / "README.md"
    path.write_text(page, "utf-8")
    click.echo(f"The verdicts are in {path}.")


if __name__ == "__main__":
    main()
