"""Utilities shared by the papers' claims.py files.

A claim is a function that returns a `Verdict`. Its docstring states the claim, and is copied into results/. Each
parameter name is a config name (`tables2_3` for tables2-3.yaml), and receives that config's `Results`. A claim is
evaluated twice: on our results under the paper's protocol, and on the leak-free ones.
"""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from fuzzysel import Results

# Fractions of the cases that must support a claim. The pages state this rule, in `summarise._VERDICT_RULE`.
MIN_FRACTION_HOLDS = 0.9
MIN_FRACTION_PARTLY = 0.5


class Verdict(NamedTuple):
    """A claim's `status` (`holds`, `partly`, `fails` or `undecided`), and the numbers behind it as `evidence`."""

    status: str
    evidence: str


class Headline(NamedTuple):
    """A mean accuracy for results/README.md, over the rows of `config`'s summary that match the pandas `query`."""

    label: str
    config: str
    query: str


def evaluate_claim(cases: Iterable[bool], evidence: str) -> Verdict:
    """Derive a verdict from the fraction of `cases` that are true, and prefix `evidence` with their count."""
    is_supported = pd.Series(list(cases), dtype=float)
    fraction = is_supported.mean()
    if fraction >= MIN_FRACTION_HOLDS:
        status = "holds"
    elif fraction >= MIN_FRACTION_PARTLY:
        status = "partly"
    else:
        status = "fails"
    return Verdict(status, f"{is_supported.sum():.0f} of {len(is_supported)} cases: {evidence}")


def evaluate_claim_by_differences(differences: pd.Series, evidence: str) -> Verdict:
    """Evaluate the claim that all `differences` are positive. Ties and missing values are excluded."""
    differences = differences.dropna().round(9)
    n_ties = (differences == 0).sum()
    if n_ties:
        evidence = f"{n_ties} more are ties; {evidence}"
    return evaluate_claim(differences[differences != 0] > 0, evidence)


def compare_values(table: pd.DataFrame, n_decimals: int) -> pd.DataFrame:
    """Add differences and verdicts to published values that no comparison.csv holds, and format the numbers.

    Parameters
    ----------
    table : DataFrame
        Key columns, and `published`, `ours` and `tolerance`. Where `ours` is NaN, `reason` says why.
    n_decimals : int
        The decimals of `ours` and of the difference.

    Returns
    -------
    table : DataFrame
        The key columns, and `published`, `ours`, `difference`, `tolerance` and `verdict`, all as text.
    """
    differences = table["ours"] - table["published"]
    is_reproduced = differences.abs().round(9) <= table["tolerance"]
    verdicts = is_reproduced.map({True: "reproduced", False: "**not reproduced**"})
    if "reason" in table:
        verdicts = verdicts.mask(table["ours"].isna(), "not comparable: " + table["reason"])
    keys = table.drop(columns=["published", "ours", "tolerance", "reason"], errors="ignore")
    return keys.assign(
        published=table["published"].map("{:g}".format),
        ours=table["ours"].map(lambda value: f"{value:.{n_decimals}f}", na_action="ignore"),
        difference=differences.map(lambda value: f"{value:+z.{n_decimals}f}", na_action="ignore"),
        tolerance=table["tolerance"].map("{:g}".format),
        verdict=verdicts,
    )


def format_markdown_table(table: pd.DataFrame) -> str:
    """Format `table` as Markdown, without its index."""
    rows = [table.columns, ["---"] * table.shape[1], *table.fillna("").to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def pivot_means(
    table: pd.DataFrame, rows: str | list[str], columns: str | list[str] = "selector"
) -> pd.DataFrame:
    """Pivot the `mean` column of `table` by `rows` and `columns`, averaging over all other keys."""
    return table.pivot_table("mean", rows, columns, sort=False)


def join_component_params(table: pd.DataFrame, results: Results, kind: str = "selector") -> pd.DataFrame:
    """Add a column `KIND_PARAMETER` to `table` for each parameter of its selectors or classifiers."""
    components = results.components[results.components["kind"] == kind]
    params = components.pivot(index="label", columns="parameter", values="value")
    numeric_params = params.apply(pd.to_numeric, errors="coerce").dropna(axis=1)
    return table.join(params.assign(**numeric_params).add_prefix(f"{kind}_"), on=kind)


def format_labeled_values(values: pd.Series, template: str = "{:.1%}") -> str:
    """Format `values` with their index labels, as in `wbc 97.0%, wdbc 94.8%`."""
    names = (" ".join(map(str, key)) if isinstance(key, tuple) else key for key in values.index)
    return ", ".join(f"{name} {template.format(value)}" for name, value in zip(names, values, strict=True))
