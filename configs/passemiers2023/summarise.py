"""Print our recovery on the four problems of Passemiers et al. (2023), with the published values, as Markdown."""

import math
import sys
from pathlib import Path

import pandas as pd

import fuzzysel
from configs.verdicts import compare_values, format_markdown_table

# In percentage points. With one dataset per width the variance is high, especially on xor, where a method finds
# both features or neither.
TOLERANCES = pd.Series({"ring": 8, "xor": 12, "ring-xor": 8, "ring-xor-sum": 8})
PUBLISHED = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#", index_col="method")


def compare_recovery(recovery):
    """Compare each published value with `recovery`, which has a row for each selector and a column for each problem."""
    rows = []
    for method, published in PUBLISHED.iterrows():
        selector = published["selector"]
        for problem, tolerance in TOLERANCES.items():
            ours = recovery.loc[selector, problem] if selector in recovery.index else math.nan
            rows.append((method, f"`{problem}`", published[problem], ours, tolerance, "we do not run it"))
    table = pd.DataFrame(rows, columns=["method", "problem", "published", "ours", "tolerance", "reason"])
    return compare_values(table, n_decimals=1)


def render_page(summary):
    problems = summary["dataset"].str.partition("[")[0]
    recovery = (
        100 * summary.groupby(["selector", problems], sort=False)["mean"].mean().unstack()[TOLERANCES.index]
    )
    comparison = compare_recovery(recovery)
    n_reproduced = comparison["verdict"].eq("reproduced").sum()
    n_comparable = comparison["ours"].notna().sum()
    best_published = PUBLISHED[TOLERANCES.index].max()
    other_rows = [
        [
            f"`{name}`",
            *(
                f"{value:.1f} ({difference:+z.1f})"
                for value, difference in zip(row, row - best_published, strict=True)
            ),
        ]
        for name, row in recovery.drop(PUBLISHED["selector"].dropna()).iterrows()
    ]
    return f"""# Recovering known features

`make passemiers2023` writes this page. Each value is the percentage of true features among the first p picks,
where p is their number, as a mean over widths from 2 to 2,048 columns.
[The reference](../../docs/components.md#generators) defines the problems.

## Against Passemiers et al. (2023)

{n_reproduced} of {n_comparable} comparable published values are reproduced within tolerance.
Differences and tolerances are in points.

{format_markdown_table(comparison)}

## The four papers' methods

In brackets is the distance from the best of the 21 published methods.

{format_markdown_table(pd.DataFrame(other_rows, columns=["method", *TOLERANCES.index]))}
"""


if __name__ == "__main__":
    print(render_page(fuzzysel.Results.read(sys.argv[1]).summary), end="")
