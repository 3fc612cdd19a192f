"""The config model. The manual lists each key from these docstrings."""

import operator
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from fuzzysel.classifiers.base import Classifier
from fuzzysel.config.views import COMPONENT_COLUMNS, View, check_formulas, find_formulas
from fuzzysel.core.component import IntAtLeastTwo, NonNegativeFloat, PositiveInt
from fuzzysel.core.config_model import ConfigModel, OneOrMany
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.registry import GENERATORS
from fuzzysel.core.results import DEFAULT_SIGNIFICANCE_LEVEL
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.core.subset_size import SubsetSize
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.core.user_code import is_code_reference
from fuzzysel.datasets import CATALOG, ReadOptions, is_uci_name
from fuzzysel.metrics.classification import Metric
from fuzzysel.model_selection.folds import LeakageConfig
from fuzzysel.model_selection.protocols import Protocol
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.regressors.base import Regressor
from fuzzysel.selectors.base import Selector
from fuzzysel.stats.significance import PairedTest

COMPONENT_BASE_CLASSES: dict[str, type[Any]] = {
    "selectors": Selector,
    "classifiers": Classifier,
    "regressors": Regressor,
    "metrics": Metric,
    "tests": PairedTest,
}
# The space-separated default components of each task.
TASK_DEFAULTS: dict[Task, dict[str, str]] = {
    "classification": {
        "selectors": "fuzzy-loo fuzzy-entropy ffs-rrd f-information fnce jmi mrmr relieff all-features random",
        "classifiers": "knn naive-bayes",
        "regressors": "",
        "metrics": "accuracy balanced-accuracy",
        "tests": "corrected-t mcnemar",
    },
    "regression": {
        "selectors": "fuzzy-loo f-information l-frfs least-squares lasso f-test mrmr relieff all-features random",
        "classifiers": "",
        # Without the limit, one outlying held-out value can decide which selector wins.
        "regressors": "ridge[max_extrapolation=1,label=ridge] knn",
        "metrics": "r2 rmse",
        "tests": "corrected-t",
    },
}
_MAX_NOISE_COPIES = 10_000

# The sizes of the curves: a list, or a keyword for every count up to a limit.
type CurveSizes = list[SubsetSize] | Literal["all", "up-to-compared"]


def _parse_curve_sizes(value: object) -> CurveSizes:
    for keyword in ("all", "up-to-compared"):
        if isinstance(value, str | list) and value in (keyword, [keyword]):
            return keyword
    items = value if isinstance(value, list | tuple | range) else [value]
    sizes = [SubsetSize.parse(item) for item in items]
    for size in sizes:
        if not size.is_fixed:
            raise InputError(f"{size.value!r} is valid only for `features`; a curve needs fixed sizes")
    return sizes


def _serialize_curve_sizes(sizes: CurveSizes) -> list[int | str] | str:
    return sizes if isinstance(sizes, str) else [size.value for size in sizes]


def _validate_probe_percentage(value: object) -> str:
    text = str(value).replace(" ", "")
    if re.fullmatch(r"\d+(\.\d+)?%", text) and float(text.removesuffix("%")) > 0:
        return text
    raise InputError(
        f"{value!r} is no share of the columns; expected a positive percentage, such as 100% for one probe per column"
    )


def _expand_grids(specs: list[ComponentSpec]) -> list[ComponentSpec]:
    """Replace each of `specs` by one spec per cell of its grid, and check that the labels are unique."""
    expanded_specs = [cell for spec in specs for cell in spec.expand_grid()]
    for label, count in Counter(spec.display_label for spec in expanded_specs).items():
        if count > 1:
            raise InputError(f"{label!r} is listed twice; drop one, or give it a label")
    return expanded_specs


SubsetSizeField = Annotated[
    SubsetSize, PlainValidator(SubsetSize.parse), PlainSerializer(lambda size: size.value)
]
CurveSizesField = Annotated[
    CurveSizes, PlainValidator(_parse_curve_sizes), PlainSerializer(_serialize_curve_sizes)
]
SpecField = Annotated[ComponentSpec, PlainValidator(ComponentSpec.from_value)]
SpecListField = Annotated[OneOrMany[SpecField], AfterValidator(_expand_grids)]


def make_default_specs(task: Task, key: str) -> list[ComponentSpec]:
    """Make the specs that the config's `key` has by default for `task`."""
    return [ComponentSpec.from_value(spec) for spec in TASK_DEFAULTS[task][key].split()]


def _make_components_field(key: str) -> Any:
    """Make the field `key`. It has the defaults of classification until `resolve_task` replaces them."""
    return Field(default_factory=lambda: make_default_specs("classification", key))


class DatasetSpec(ConfigModel, ReadOptions):
    """An entry of `datasets`, with the options for reading it.

    Attributes
    ----------
    name
        A catalog name. With `path` or `generator`, the label in the tables, which is otherwise the file's stem.
    path
        Your file.
    generator
        A component that makes the data.
    from_python
        Written by fuzzysel for data that was passed as an object. Replace it by a `path` to rerun the config.
    """

    name: str | None = None
    path: str | None = None
    generator: SpecField | None = Field(default=None, exclude=True)
    from_python: bool = False
    live: object = Field(default=None, exclude=True)  # a frame or a `Dataset` that was passed from Python

    @staticmethod
    def parse_source(text: str | Path) -> dict[str, object]:
        """Convert `text` to an entry with one key: `name`, `generator` or `path`."""
        if text in CATALOG or is_uci_name(text):
            return {"name": str(text)}
        name = str(text).partition("[")[0]
        if (name in GENERATORS or is_code_reference(name)) and not Path(text).is_file():
            return {"generator": str(text)}
        return {"path": str(text)}

    @model_validator(mode="before")
    @classmethod
    def _parse_bare_source(cls, value: object) -> object:
        return cls.parse_source(value) if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _require_source(self) -> Self:
        if self.from_python and self.live is None:
            raise InputError(f"dataset {self.name!r} was passed from Python; give its `path` instead")
        if self.live is None and not (self.path or self.name or self.generator):
            raise InputError("a dataset needs a `name` from the catalog, a `path` or a `generator`")
        return self

    @property
    def read_options(self) -> dict[str, Any]:
        """The fields of `ReadOptions` that differ from their defaults."""
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)


class TuningConfig(ConfigModel):
    """The inner cross-validation of `tune:` and `features: auto`, which uses the first model and metric.

    Attributes
    ----------
    folds
        The number of inner folds.
    tolerance
        How much of the metric, as a fraction, a smaller size may give up.
    """

    folds: IntAtLeastTwo = 5
    tolerance: NonNegativeFloat = 0.0


class NoiseConfig(ConfigModel):
    """The `levels` of one `kind` of noise, which is added to training rows only.

    Attributes
    ----------
    kind
        `feature` adds Gaussian noise of `level` standard deviations, and redraws that fraction of a nominal column.
        `label` gives that fraction of the rows another class, or a random row's continuous target.
    levels
        The amounts of noise.
    copies
        How many noisy copies of all the rows are ranked, for stability.csv.
    scores
        Whether the splits are rerun at each level, for noise.csv.
    pad
        Whether a short reduct is padded with the unused columns, so that Kuncheva's index is defined.
    """

    kind: Literal["feature", "label"] = "feature"
    levels: OneOrMany[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field([0.1], min_length=1)
    copies: Annotated[int, Field(ge=0, le=_MAX_NOISE_COPIES)] = 10
    scores: bool = True
    pad: bool = False

    @model_validator(mode="after")
    def _check_label_noise_levels(self) -> Self:
        if self.kind == "label" and max(self.levels) > 1:
            raise InputError(
                f"`levels` has {max(self.levels):g}, but a level of label noise is a fraction of the rows, at most 1"
            )
        return self


class AsPublishedConfig(LeakageConfig):
    """The data leakage in a paper's protocol, and its published values.

    Attributes
    ----------
    values
        A CSV file of published values, for comparison.csv.
    """

    values: str | None = None


class SelectionConfig(ConfigModel):
    """The section that makes a run a `select`: the first selector is fitted on all rows, and its features are saved.

    Attributes
    ----------
    keep
        Columns to force in.
    estimate
        Whether to cross-validate the choice.
    test
        A validation cohort's file.
    """

    keep: OneOrMany[str] = []
    estimate: bool = True
    test: str | None = None
    live: object = Field(default=None, exclude=True)  # a cohort that was passed from Python


class OverrideFilter(ConfigModel):
    """The labels or names to which an override applies. An omitted key matches everything."""

    dataset: OneOrMany[str] = []
    selector: OneOrMany[str] = []
    classifier: OneOrMany[str] = []
    regressor: OneOrMany[str] = Field(default=[], exclude_if=operator.not_)


class Override(ConfigModel):
    """An exception for some datasets or components.

    Attributes
    ----------
    where
        Any of `dataset`, and `selector`, `classifier` or `regressor`, each with labels or names. An omitted key
        matches everything.
    set
        For a dataset: `features`, `sizes`, `prepare`, `protocol`, `positive`, `probes`, `tuning`, `noise` and
        `as_published`. For a selector: its settings, `features`, `sizes` and `prepare`. For a classifier or
        regressor: its settings.
    """

    where: OverrideFilter
    set: dict[str, object]


class Experiment(ConfigModel):
    """A whole config.

    Attributes
    ----------
    datasets
        Catalog names, paths, generators or mappings.
    selectors
        The selectors to compare.
    classifiers
        What scores each subset.
    regressors
        The same, for a continuous target.
    metrics
        The first metric of predictions leads the report, and steers any tuning.
    tests
        The paired tests. `[]` also turns off the tests over datasets.
    protocol
        How the rows are split. On a dataset with a `time`, `cv` becomes `time-ordered`.
    max_repeats
        A cap on the protocol's repeats.
    features
        The size at which selectors are compared. By default `half`, at most 20, although `compare` asks for `curve`.
        The selector `auto` chooses its own.
    sizes
        The curves' sizes: a list of fixed sizes, `all`, `up-to-compared`, or `[]` for none. By default about a dozen,
        up to 50.
    positive
        The positive one of two classes. By default it follows from the labels.
    probes
        How many shuffled copies of columns to add, as a percentage of the real ones: `100%`.
    baseline
        The label of the selector to test against each of the others. By default every pair is tested.
    significance_level
        The level of every verdict, mark and critical difference, and of `select`'s test for signal. Intervals stay at
        95%.
    seed
        The seed of the splits, and of all else that is random.
    save_splits
        A file for each split's rows. A run's own config.yaml omits it.
    prepare
        The preprocessing.
    tuning
        How settings and sizes are chosen.
    noise
        A list of kinds of noise.
    overrides
        A list of exceptions.
    paper
        The name of the paper that the config reproduces, as the report shows it.
    as_published
        A paper's data leakage and values.
    select
        Makes the run a `select`.
    report
        `full`; `views` for only the views and the summary; or `all`, which draws every figure of many datasets too.
    math
        Whether each `$...$` in the labels of selectors and classifiers is set as mathematics.
    views
        Your own tables and figures.
    """

    datasets: OneOrMany[DatasetSpec] = Field(min_length=1)
    selectors: Annotated[SpecListField, Field(min_length=1)] = _make_components_field("selectors")
    classifiers: SpecListField = _make_components_field("classifiers")
    regressors: SpecListField = _make_components_field("regressors")
    metrics: Annotated[SpecListField, Field(min_length=1)] = _make_components_field("metrics")
    tests: SpecListField = _make_components_field("tests")
    protocol: SpecField = Field(default_factory=lambda: ComponentSpec("cv"))
    max_repeats: PositiveInt | None = None
    features: SubsetSizeField | None = None
    sizes: CurveSizesField | None = None
    positive: Annotated[str, BeforeValidator(str)] | None = None
    probes: Annotated[str, BeforeValidator(_validate_probe_percentage)] | None = None
    baseline: str | None = None
    significance_level: Annotated[float, Field(gt=0, lt=1)] = DEFAULT_SIGNIFICANCE_LEVEL
    seed: Annotated[int, Field(ge=0)] = 0
    save_splits: str | None = Field(default=None, exclude=True)  # so that a stored config writes no such file
    prepare: PreprocessingConfig = Field(default_factory=PreprocessingConfig)
    tuning: TuningConfig = Field(default_factory=TuningConfig)
    noise: OneOrMany[NoiseConfig] = []
    overrides: OneOrMany[Override] = []
    paper: str | None = Field(default=None, exclude_if=operator.not_)
    as_published: AsPublishedConfig | None = None
    select: SelectionConfig | None = None
    report: Literal["full", "all", "views"] = "full"
    math: bool = False
    views: OneOrMany[View] = []

    _unset_keys: frozenset[str] = PrivateAttr(frozenset())
    _omitted_keys: frozenset[str] = PrivateAttr(frozenset())  # of the components that have their defaults
    _task: Task | None = PrivateAttr(None)  # None until the datasets are loaded

    @property
    def task(self) -> Task:
        """The task that was passed to `with_task`, or else the one that `regressors` implies."""
        return self._task or ("regression" if self.regressors else "classification")

    @property
    def model_key(self) -> str:
        """The key that lists the models of `task`: `classifiers` or `regressors`."""
        return f"{MODEL_KINDS[self.task]}s"

    @property
    def models(self) -> list[ComponentSpec]:
        """The classifiers or the regressors."""
        return self.get_component_specs()[self.model_key]

    def has_task(self, task: Task) -> bool:
        """Return whether this is a copy that `with_task` made for `task`."""
        return self._task == task

    def with_task(self, task: Task) -> Self:
        """Return a copy for `task`, with the task's default components under each key that the user omitted."""
        has_other_defaults = task != "classification"
        replaced_keys = self._omitted_keys if has_other_defaults else frozenset()
        copy = self.model_copy(update={key: make_default_specs(task, key) for key in replaced_keys})
        copy._omitted_keys = frozenset()
        copy._task = task
        return copy

    def mark_unset(self, *keys: str) -> Self:
        """Return a copy in which `keys` count as defaults, which may still be adapted to the data."""
        copy = self.model_copy()
        copy._unset_keys = frozenset(keys)
        return copy

    def is_unset(self, key: str) -> bool:
        """Return whether `key` was passed to `mark_unset`."""
        return key in self._unset_keys

    @classmethod
    def from_mapping(cls, config: Mapping[str, object], source: str = "") -> Self:
        """Parse a config. This constructs no component; `validate_config` does.

        Parameters
        ----------
        config : mapping
            The keys of the config, with values as YAML gives them.
        source : str, default=""
            The name of `config` in error messages.

        Returns
        -------
        experiment : Experiment

        Raises
        ------
        InputError
            With one line that names the first invalid key and the cause.

        Examples
        --------
        >>> Experiment.from_mapping({"datasets": "iris", "selectors": "mim"}).selectors[0].name
        'mim'
        """
        try:
            experiment = cls.model_validate(dict(config))
        except ValidationError as error:
            details = error.errors()[0]
            steps = [f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in details["loc"]]
            key_path = "".join(steps).removeprefix(".")
            cause = (
                details["msg"].removeprefix("Value error, ").replace("Field required", "this key is required")
            )
            raise InputError(": ".join(filter(None, [source, key_path, cause]))) from None
        experiment._omitted_keys = frozenset(COMPONENT_BASE_CLASSES.keys() - config.keys())
        return experiment

    def get_component_specs(self) -> dict[str, list[ComponentSpec]]:
        """Return the specs under each key of `COMPONENT_BASE_CLASSES`, except an empty key of the other task."""
        specs_by_key = {key: getattr(self, key) for key in COMPONENT_BASE_CLASSES}
        other_keys = {f"{kind}s" for kind in MODEL_KINDS.values()} - {self.model_key}
        return {key: specs for key, specs in specs_by_key.items() if specs or key not in other_keys}

    def validate_config(self) -> Self:
        """Construct every component and check the references between keys, before any data is read.

        References to default components are checked only after `with_task`, since those depend on the task.

        Returns
        -------
        self : Experiment
        """
        self._check_components()
        selector_labels = [spec.display_label for spec in self.selectors]
        has_final_selectors = "selectors" not in self._omitted_keys
        if has_final_selectors and self.baseline not in (None, *selector_labels):
            raise make_unknown_name_error("baseline", self.baseline, selector_labels)
        if self.math:
            model_labels = [spec.display_label for spec in self.models]
            check_formulas(find_formulas(selector_labels + model_labels))
        for view in self.views:
            self._check_view(view)
        return self

    def _check_components(self) -> None:
        for key, specs in self.get_component_specs().items():
            for spec in specs:
                params = spec.build_component(COMPONENT_BASE_CLASSES[key]).params
                if params.get("nominal") is not None:
                    raise InputError(
                        f"{spec.display_label}: in an experiment, `nominal` is set on the dataset"
                    )
                if spec.tune and key in ("metrics", "tests"):
                    raise InputError(f"{key} cannot be tuned; remove `tune` from {spec.display_label}")
        if self.protocol.grid or self.protocol.tune:
            raise InputError("a protocol takes neither `grid` nor `tune`")
        self.protocol.build_component(Protocol)

    def _check_view(self, view: View) -> None:
        view_names = [other.name for other in self.views]
        if view_names.count(view.name) > 1:
            raise InputError(f"two views are named {view.name!r}")
        if not self.as_published and (view.run != "leak-free" or view.table == "comparison"):
            raise InputError(f"view {view.name!r} needs an `as_published:` block")
        for column in view.referenced_columns:
            component_column, separator, param_name = column.partition(".")
            if not separator:
                continue
            kind = COMPONENT_COLUMNS[component_column]
            key = "selectors" if kind == "selector" else self.model_key
            if key in self._omitted_keys:
                continue
            param_names = self._collect_param_names(key)
            if param_name != "name" and param_name not in param_names:
                raise make_unknown_name_error(
                    f"{key.removesuffix('s')} setting in view {view.name!r}:", param_name, param_names
                )

    def _collect_param_names(self, key: str) -> set[str]:
        """Collect the parameter names of all the components under `key`."""
        param_names: set[str] = set()
        for spec in self.get_component_specs()[key]:
            param_names.update(spec.build_component(COMPONENT_BASE_CLASSES[key]).params)
        return param_names

    @model_validator(mode="before")
    @classmethod
    def _reject_top_level_leakage(cls, value: object) -> object:
        if isinstance(value, dict):
            for key in LeakageConfig.model_fields:
                if key in value:
                    raise InputError(
                        f"{key!r} lets test rows leak, so it is allowed only inside `as_published:`"
                    )
        return value


def has_own_size(spec: ComponentSpec) -> bool:
    """Return whether the selector `spec`, or any of its tuning candidates, sets or chooses its own subset size."""
    candidates = spec.list_tuning_candidates() if spec.tune else [spec]
    for candidate in candidates:
        selector = candidate.build_component(Selector).component
        if selector.n_features_to_select or selector.selects_size:
            return True
    return False


def parse_views(config: Mapping[str, object], source: str = "config.yaml") -> list[View]:
    """Parse the views of a stored `config`, which its user may have edited. `source` names it in error messages."""
    minimal_config = {"datasets": "iris", "views": config.get("views") or []}  # `datasets` is a required key
    return Experiment.from_mapping(minimal_config, source).views
