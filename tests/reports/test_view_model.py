"""Validation and serialization of a view's config."""

import pytest
from pydantic import ValidationError

from fuzzysel.config.views import View
from fuzzysel.core.tables import TABLE_SCHEMAS


@pytest.mark.parametrize(
    ("view_params", "expected_message"),
    [
        ({"name": "../x"}, "cannot name a view's files"),
        ({"table": "sumary"}, "did you mean 'summary'"),
        ({"colums": "metric"}, "did you mean 'columns'"),
        ({"columns": "metrik"}, "did you mean 'metric'"),
        ({"where": {"level": 1}}, "unknown column of summary 'level'"),
        ({"table": "timings", "columns": "classifier.k"}, "unknown column of timings"),
        ({"rows": []}, "a table needs `rows`"),
        ({"x": "size"}, "`x` is for kind line"),
        ({"kind": "heatmap", "rows": [], "x": "size"}, "a heatmap needs `y`"),
        ({"columns": "selector"}, "placed twice"),
        ({"bold": "dataset"}, "in neither"),
        ({"values": ["mean", "mean"]}, "same heading"),
        ({"values": "quantity"}, "only places"),
        ({"table": "curves", "marks": True}, "for the summary"),
        ({"best": {"per": "metric"}}, "settings of the selector"),
        ({"kind": "bar", "rows": [], "x": "size", "values": "selector"}, "holds text"),
        ({"kind": "bar", "rows": [], "x": "size", "limits": [1, 0]}, "lower number"),
    ],
)
def test_invalid_view_is_rejected(view_params, expected_message):
    with pytest.raises(ValidationError, match=expected_message):
        View(**{"name": "v", "rows": "selector"} | view_params)


def test_view_round_trips_through_dump():
    where = {"size": {"max": 3}, "metric": "auc", "selector.scale": True}
    view = View(name="v", rows="selector", where=where, values=["mean", {"column": "std"}], labels={1: "one"})
    assert View(**view.model_dump(mode="json")) == view


@pytest.mark.parametrize("table", TABLE_SCHEMAS)
def test_default_value_columns_exist_in_table(table):
    view = View(name="v", table=table, rows=TABLE_SCHEMAS[table][0])
    assert {value.column for value in view.value_columns} <= set(TABLE_SCHEMAS[table])
