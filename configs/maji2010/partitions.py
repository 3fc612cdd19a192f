"""Print the steps of Maji and Pal's Iris example (section 7.1), which no result table holds."""

import pandas as pd

from configs.verdicts import format_markdown_table
from fuzzysel import load_dataset, make_selector
from fuzzysel.measures.partitions import fit_fuzzy_sets


def compute_iris_steps() -> pd.DataFrame:
    """Compute each feature's fuzzy sets and relevance, and its redundancy and objective after the first step."""
    iris = load_dataset("iris")
    selector = make_selector("f-information")
    column_names = [f"{part}, {name}" for part in ("centre", "radius") for name in ("low", "medium", "high")]
    fuzzy_sets = fit_fuzzy_sets(iris.X.to_numpy(float).T.copy(), selector.eta)
    table = pd.DataFrame(fuzzy_sets.reshape(len(fuzzy_sets), -1), iris.X.columns, column_names)

    def compute_scores(features: list[str], beta: float) -> pd.Series:
        ranker = make_selector("f-information", beta=beta, n_features_to_select=len(features))
        return pd.Series(ranker.fit(iris.X[features], iris.y).scores_, features)

    table["relevance"] = compute_scores(list(table.index), beta=0)
    first_feature = table["relevance"].idxmax()
    objective = pd.Series(
        {
            feature: compute_scores([first_feature, feature], selector.beta)[feature]
            for feature in table.index.drop(first_feature)
        }
    )
    return table.assign(redundancy=(table["relevance"] - objective) / selector.beta, objective=objective)


if __name__ == "__main__":
    print("# The Iris example, with mutual information at β = 0.5 and η = 1.5\n")
    formatted_steps = compute_iris_steps().T.map("{:.6f}".format, na_action="ignore")
    print(format_markdown_table(formatted_steps.reset_index(names="")))
