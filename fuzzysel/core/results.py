"""The results of an experiment, which are the only input of a report."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, cast

import pandas as pd
import yaml

from fuzzysel.core.config_paths import (
    PathTransform,
    make_absolute,
    make_relative,
    map_code_paths,
    map_config_paths,
)
from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import (
    StoredVersion,
    get_added_columns,
    get_record_version,
    migrate_config,
    migrate_model_classifier,
    migrate_model_reading,
    migrate_record,
)
from fuzzysel.core.notes import Note, NoteRecord
from fuzzysel.core.removed_names import update_class_references
from fuzzysel.core.tables import TABLE_SCHEMAS, apply_schema, read_table, rename_model_column, to_csv
from fuzzysel.core.targets import MODEL_KINDS, Task

AS_PUBLISHED_DIRECTORY_NAME = "as-published"
MODEL_FILE_NAME = "model.json"
DEFAULT_SIGNIFICANCE_LEVEL = 0.05


class NoteRecords(TypedDict):
    """The record behind each sentence of a dataset's `notes` and `cautions`, in the same order."""

    notes: list[NoteRecord]
    cautions: list[NoteRecord]


class TargetRecord(TypedDict):
    """The name and the distribution of a continuous target."""

    name: str
    mean: float
    std: float


class DatasetRecord(TypedDict):
    """A dataset's dimensions, and how it was split and preprocessed."""

    rows: int
    features: int
    classes: dict[str, int]  # empty for a continuous target
    groups: int | None
    checksum: str
    protocol: str  # a phrase: "stratified 10-fold cross-validation, repeated 3 times"
    splits: int
    requested_repeats: NotRequired[int]  # those of the protocol before `max_repeats`, if that is set
    preparation: str  # a sentence on imputation, scaling and binning
    leaks: list[str]  # a phrase for each leak that was allowed; empty in a leak-free run
    notes: list[str]
    cautions: NotRequired[list[str]]  # warnings that a report shows before any score
    note_records: NotRequired[NoteRecords]  # absent up to release 0.3.0
    curve_sizes: NotRequired[list[int]]  # the sizes over which the size `curve` averages
    truth: NotRequired[list[str]]  # the features that are known to be informative
    sampled: NotRequired[list[str]]  # the components that received a subsample of the training rows
    probes: NotRequired[int]  # the number of probe features
    time_ordered: NotRequired[
        bool
    ]  # whether every split, inner ones included, trains on earlier rows than it tests
    target: NotRequired[TargetRecord]  # if it is continuous
    # By label, the magnitude of each metric on a continuous target. Ties are relative to it.
    metric_scales: NotRequired[dict[str, float]]


def add_notes(dataset_record: DatasetRecord, notes: Sequence[Note], cautions: Sequence[Note]) -> None:
    """Append `notes` and `cautions` to `dataset_record`, both as sentences and as records."""
    dataset_record["notes"].extend(map(str, notes))
    dataset_record.setdefault("cautions", []).extend(map(str, cautions))
    note_records = dataset_record.setdefault("note_records", {"notes": [], "cautions": []})
    note_records["notes"].extend(note.to_record() for note in notes)
    note_records["cautions"].extend(caution.to_record() for caution in cautions)


class MetricRecord(TypedDict):
    """The meaning of a metric's values, stored so that it is never inferred from a label."""

    name: str  # the component behind the label
    phrase: str  # its name in the report's text
    of: Literal["predictions", "subset"]
    higher_is_better: bool
    range: list[float | None]  # the minimum and the maximum; None where there is no bound
    always_pooled: bool  # over each repeat, and not only where a fold lacks a class
    percent: NotRequired[bool]  # whether it is a proportion, and so shown in percent
    in_target_units: NotRequired[bool]  # whether it may scale with the target, and so have any magnitude


class PairedTestRecord(TypedDict):
    """What a paired test on one dataset compares."""

    phrase: str
    compares: Literal["methods", "models"]
    calibrated: bool


def find_primary_test(tests: dict[str, PairedTestRecord]) -> str | None:
    """Return the label of the test that decides verdicts: the first that compares methods, preferably calibrated."""
    method_test_labels = [label for label, test in tests.items() if test["compares"] == "methods"]
    return max(method_test_labels, key=lambda label: tests[label]["calibrated"], default=None)


ReferenceKind = Literal["everything", "chance"]  # a selector that keeps every feature, or a random subset
# The rows on which a file's rankings were computed: all rows, or splits that may be checked against the run's.
RankingProvenance = Literal["all-rows", "same-splits", "unchecked-splits"]


class FailureRecord(TypedDict):
    """A selector or classifier that raised or returned an invalid result. It has no rows for that dataset."""

    dataset: str
    component: str
    cause: str


class DominanceRecord(TypedDict):
    """The columns that dominate a selection, and the outcome of the second selection without them."""

    columns: list[str]
    drop: list[str]  # their values for --drop: each one's name, or its number if the name has a comma
    signal: NotRequired[bool | None]  # as in `SelectRecord`; absent if the second selection gave no list
    same_splits: NotRequired[bool]  # false if the column rules group or keep other rows without the columns
    error: NotRequired[str]  # why the second selection was refused, or what failed in it


class IntervalRecord(TypedDict):
    """The prediction interval of a continuous target."""

    level: float
    half_width: float  # in the target's unit


class SelectRecord(TypedDict):
    """The results of `select` that are not in its tables."""

    selector: str  # the label of its rows in the tables
    choice: str  # the ranking that it chose, if it had several candidates
    judge: NotRequired[str]  # the classifier that scored the subsets, where `auto` chose it
    metric: str
    positive: str | None
    signal: (
        bool | None
    )  # false if neither the test nor the held-out scores show one; None if there was no test
    signal_p: float | None  # None if the rows or groups are too few for the test
    beyond_keep: NotRequired[bool]  # whether the test asked what the other columns add to forced ones
    majority: dict[str, float]  # each metric, for always predicting the largest class or the training mean
    curve: dict[str, float]  # the inner score at each size that was tried; R² for a continuous target
    stand_ins: NotRequired[dict[str, list[str]]]  # by selected feature, those highly correlated with it
    model: NotRequired[str]  # the final classifier or regressor with its settings
    interval: NotRequired[IntervalRecord]  # absent for classes, and if there are too few held-out residuals
    fdr: NotRequired[float]  # the false discovery rate, if every relevant column was kept
    sizes_by_tolerance: NotRequired[dict[str, int]]  # the subset size at several values of `--tolerance`
    test_rows: NotRequired[int]
    test_majority: NotRequired[dict[str, float]]  # as `majority`, on the cohort
    test_coverage: NotRequired[float]  # the fraction of the cohort's rows that are in their `interval`
    dominance: NotRequired[DominanceRecord]


class RunRecord(TypedDict):
    """The contents of run.json."""

    format: int
    as_published: bool
    versions: dict[str, str]
    datasets: dict[str, DatasetRecord]
    metrics: dict[str, MetricRecord]  # each of these three by label
    tests: dict[str, PairedTestRecord]
    references: dict[str, ReferenceKind]
    failures: list[FailureRecord]
    task: NotRequired[Task]  # absent up to release 0.3.0, which had only classification
    binned: NotRequired[list[str]]  # the labels of the selectors that ran on quantile bins of the target
    significance_level: NotRequired[float]  # absent up to release 0.3.0, which always used 0.05
    reducts: NotRequired[list[str]]  # the labels of the selectors whose search stops by its own rule
    # By label, the selectors whose rankings were read from a file.
    made_elsewhere: NotRequired[dict[str, RankingProvenance]]
    # A digest of each view that came with the run, and was not added to its output directory later.
    views: NotRequired[list[str]]
    select: NotRequired[SelectRecord]
    from_config: NotRequired[bool]  # whether the command was `run`, so that advice names keys and not options
    # Set by the migration alone: all pairs were adjusted as one family, and the references were ranked too.
    single_family: NotRequired[bool]


def get_task(record: RunRecord) -> Task:
    """Return the task of the run that `record` describes."""
    return record.get("task", "classification")


def get_metric_scale(record: RunRecord, dataset: str, metric: str) -> float:
    """Return the magnitude of the label `metric` on `dataset`. It is 1 unless the metric is in the target's unit."""
    dataset_record = record["datasets"].get(dataset)
    return dataset_record.get("metric_scales", {}).get(metric, 1.0) if dataset_record else 1.0


@dataclass(eq=False, repr=False)
class Results:
    """The results of `compare`, `run` or `select`.

    Each result table is a DataFrame attribute named like its file, such as `results.summary`. A table that the run
    did not produce is empty.

    Attributes
    ----------
    tables : dict of str to DataFrame
        The tables that the run produced, by name.
    config : dict
        The experiment with its defaults filled in, as in config.yaml, but with absolute paths.
    record : dict
        Versions, checksums and failures, as in run.json.
    as_published : Results or None
        The run with a paper's data leakage, if the config requested one.
    folder : Path or None
        The output directory, if the results were written.
    model : bytes or None
        The contents of model.json, from a `select` that kept some features.
    model_column : {"classifier", "regressor"}
        The name of the tables' column that holds the label of the model.

    Examples
    --------
    >>> import fuzzysel
    >>> results = fuzzysel.compare("iris", "mim", classifiers="knn", metrics="accuracy", folds=2, repeats=1)
    >>> results.summary["selector"].tolist(), results.record["failures"]
    (['mim'], [])
    """

    tables: dict[str, pd.DataFrame]
    config: dict[str, Any]
    record: RunRecord
    as_published: Results | None = None
    folder: Path | None = field(default=None)
    model: bytes | None = None
    model_column: str = "classifier"

    # Set by `fuzzysel.reports`, which this layer cannot import.
    html_renderer: ClassVar[Callable[[Results], str] | None] = None

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name != "tables" and name in self.tables:
            return self.tables[name]
        if name in TABLE_SCHEMAS:
            return _make_empty_table(name, get_task(self.record), self.model_column).copy(deep=False)
        raise AttributeError(f"there is no result table {name!r}")

    def __repr__(self) -> str:
        return f"Results({', '.join(self.tables)})"

    def _repr_html_(self) -> str | None:
        """Render the report's summary and main tables for a notebook."""
        return Results.html_renderer(self) if Results.html_renderer else None

    def with_model_column(self, name: str | None = None) -> Results:
        """Return these results with `name` as their `model_column`, by default the one that suits their task."""
        name = name or MODEL_KINDS[get_task(self.record)]
        if name == self.model_column:
            return self
        tables = {key: rename_model_column(table, name) for key, table in self.tables.items()}
        as_published = self.as_published.with_model_column(name) if self.as_published else None
        return replace(self, tables=tables, as_published=as_published, model_column=name)

    def to_files(self) -> dict[str, bytes]:
        """Serialize the results.

        Returns
        -------
        files : dict of str to bytes
            Each file's contents, by its path inside the output directory. If `folder` is set, the paths in
            config.yaml and model.json are relative to it.
        """
        config = self.config
        model = self.model
        as_published = self.as_published
        if self.folder is not None:
            relativize_path = partial(make_relative, directory=self.folder)
            config = map_config_paths(config, relativize_path)
            if model:
                model = _update_model_estimator(model, relativize_path)
            if as_published:
                as_published = replace(as_published, folder=self.folder / AS_PUBLISHED_DIRECTORY_NAME)
        files = {f"{name}.csv": to_csv(table) for name, table in self.tables.items()}
        files["config.yaml"] = yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode()
        files["run.json"] = (json.dumps(self.record, indent=2, ensure_ascii=False) + "\n").encode()
        if model:
            files[MODEL_FILE_NAME] = model
        if as_published:
            for path, contents in as_published.to_files().items():
                files[f"{AS_PUBLISHED_DIRECTORY_NAME}/{path}"] = contents
        return files

    @classmethod
    def read(cls, folder: Path | str) -> Results:
        """Read the results in an output directory, and migrate them to the current format.

        Parameters
        ----------
        folder : Path or str
            The output directory. It is not modified.

        Returns
        -------
        results : Results

        Raises
        ------
        InputError
            If fuzzysel did not write the directory, or a later release did.
        """
        directory = Path(folder)
        try:
            record = json.loads((directory / "run.json").read_bytes())
            version = get_record_version(record, str(directory))
            config = yaml.safe_load((directory / "config.yaml").read_bytes())
            config = migrate_config(config, str(directory / "config.yaml"), version)
            record = migrate_record(record, config, version)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            raise InputError(f"{directory} is not an output directory of fuzzysel: {error}") from error
        resolve_path = partial(make_absolute, directory=directory)
        config = map_config_paths(config, resolve_path)

        tables = {}
        for name in TABLE_SCHEMAS:
            path = directory / f"{name}.csv"
            if path.exists():
                tables[name] = read_table(
                    path, get_added_columns(name, version), get_task(cast(RunRecord, record))
                )

        as_published = None
        as_published_directory = directory / AS_PUBLISHED_DIRECTORY_NAME
        if (as_published_directory / "run.json").exists():
            as_published = cls.read(as_published_directory)

        model = None
        model_path = directory / MODEL_FILE_NAME
        if model_path.exists():
            model = _update_model_estimator(model_path.read_bytes(), resolve_path, version)
        return cls(
            tables, config, cast(RunRecord, record), as_published, directory, model
        ).with_model_column()


def _update_model_estimator(
    model_json: bytes, transform: PathTransform, version: StoredVersion | None = None
) -> bytes:
    """Apply `transform` to the code paths of the estimator in `model_json`, and upgrade it from any `version`."""
    try:
        model = json.loads(model_json)
        kind = "regressor" if "regressor" in model else "classifier"
        estimator = model[kind]
    except ValueError, KeyError, TypeError:  # `predict` reports a damaged model, and nothing else needs it
        return model_json
    upgraded = map_code_paths(estimator, transform)
    if version is not None:
        upgraded = migrate_model_classifier(upgraded, version)
    changes = update_class_references({kind: upgraded})
    if version is not None and "reading" in model:
        changes["reading"] = migrate_model_reading(model["reading"], version)
    if model | changes == model:
        return model_json
    return json.dumps(model | changes, separators=(",", ":")).encode()


@cache
def _make_empty_table(name: str, task: Task, model_column: str) -> pd.DataFrame:
    return rename_model_column(apply_schema(name, pd.DataFrame(), task), model_column)
