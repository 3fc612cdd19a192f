"""Loading an experiment's datasets, and encoding them as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from fuzzysel.config.experiment import DatasetSpec, Experiment
from fuzzysel.config.overrides import apply_dataset_overrides, check_overrides
from fuzzysel.config.tasks import resolve_task
from fuzzysel.core.arrays import BoolArray, IntArray
from fuzzysel.core.dataset import Dataset, RawColumns
from fuzzysel.core.errors import InputError, make_unknown_name_error, wrap_user_errors
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ClassTarget, ContinuousTarget, Target, infer_positive_class, normalize_label
from fuzzysel.datasets import load_dataset, validate_dataset
from fuzzysel.datasets.checks.dataset import MISSING_VALUE_CODES, build_missing_value_notes
from fuzzysel.datasets.generators import DatasetGenerator
from fuzzysel.datasets.probes import add_probe_features
from fuzzysel.metrics.subset_metrics import FeatureGroundTruth
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.preprocessing.encoding import ColumnKeys, TableEncoder, resolve_column_indices
from fuzzysel.preprocessing.robust import RobustPreprocessor

# Under `robust`, a class is rare, and excluded from training, if it has fewer than _MIN_CLASS_SIZE rows, or if it has
# both fewer than _SMALL_CLASS_SIZE rows and under _SMALL_CLASS_PERCENT of all rows.
_MIN_CLASS_SIZE = 3
_SMALL_CLASS_SIZE = 5
_SMALL_CLASS_PERCENT = 1


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """A dataset together with its numeric encoding.

    Attributes
    ----------
    dataset : Dataset
    labeled_data : LabeledData
        The encoded rows. Missing values are not imputed.
    classes : list of length n_classes
        The label of each class index. Empty for a continuous target.
    checksum : str
        The SHA-256 of the encoded features, labels, groups and times.
    robust_columns : dict of str to list of str
        For each field of `RobustPreprocessor`, the columns that it changes when it is fitted on all rows.
    """

    dataset: Dataset
    labeled_data: LabeledData
    classes: list[object]
    checksum: str
    robust_columns: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        seed: int = 0,
        positive: str | None = None,
        robust: bool = False,
        clinical_labels: bool = True,
    ) -> EncodedDataset:
        """Encode `dataset`.

        Parameters
        ----------
        dataset : Dataset
        seed : int, default=0
            The experiment's seed.
        positive : str, optional
            The label of the positive class, if there are two classes. By default it is inferred.
        robust : bool, default=False
            Whether to mark rare classes, and to add notes on what robust preprocessing will change.
        clinical_labels : bool, default=True
            Whether labels such as "disease" determine the inferred positive class.

        Returns
        -------
        encoded : EncodedDataset
        """
        rows = TableEncoder.fit(dataset.X).transform(dataset.X)
        target: Target
        if dataset.task == "regression":
            classes = []
            target = ContinuousTarget(np.array(dataset.y, np.float64))
        else:
            codes, labels = pd.factorize(np.asarray(dataset.y), sort=True)
            classes = labels.tolist()
            target = _build_target(codes, classes, positive, robust, clinical_labels, dataset.name)
        groups = None if dataset.groups is None else pd.factorize(dataset.groups, use_na_sentinel=False)[0]
        time = None if dataset.time is None else pd.factorize(dataset.time, sort=True)[0]

        checksum = sha256(repr(rows.columns.shape).encode())
        for array in (rows.columns, rows.levels, target.values, groups, time):
            if array is not None:
                checksum.update(array.data)

        # The seed includes the row count and not the name, so that renaming a file changes no result.
        labeled_data = LabeledData(rows.columns, rows.levels, target, groups, (seed, rows.n_rows), time)
        robust_columns = _find_robust_columns(labeled_data, dataset) if robust else {}
        encoded = cls(dataset, labeled_data, classes, checksum.hexdigest(), robust_columns)
        return encoded.with_notes(*_build_robust_notes(labeled_data, robust_columns, classes))

    def resolve_feature_indices(self, columns: ColumnKeys) -> tuple[int, ...]:
        """Convert the user's names or positions of `columns` to feature indices. Positions skip the probes."""
        real_indices = np.flatnonzero(~self.dataset.X.columns.isin(self.dataset.probes))
        X = self.dataset.X.iloc[:0, real_indices] if self.dataset.probes else self.dataset.X
        return tuple(real_indices[resolve_column_indices(columns, X)].tolist())

    def with_notes(self, *notes: Note) -> EncodedDataset:
        """Return a copy with `notes` appended to those of its dataset."""
        return replace(self, dataset=replace(self.dataset, notes=(*self.dataset.notes, *notes)))

    @property
    def feature_names(self) -> list[str]:
        return [str(name) for name in self.dataset.X.columns]

    @property
    def class_sizes(self) -> dict[str, int]:
        """The number of rows with each label. Empty for a continuous target."""
        if not self.classes:
            return {}
        return dict(zip(map(str, self.classes), self.labeled_data.class_sizes.tolist(), strict=True))

    @property
    def positive_label(self) -> str | None:
        """The label of the positive class, if there is one."""
        index = self.labeled_data.class_target.positive if self.classes else None
        return None if index is None else str(self.classes[index])

    @property
    def ground_truth(self) -> FeatureGroundTruth:
        """The feature names, and the indices of the informative features and of the probes."""
        columns = self.dataset.X.columns
        informative_indices = np.flatnonzero(columns.isin(self.dataset.truth)).tolist()
        probe_indices = np.flatnonzero(columns.isin(self.dataset.probes)).tolist()
        return FeatureGroundTruth(
            tuple(self.feature_names), frozenset(informative_indices), frozenset(probe_indices)
        )


def load_encoded_datasets(
    experiment: Experiment, keep_raw: bool = False, required_columns: Sequence[str] = ()
) -> list[EncodedDataset]:
    """Call `load_datasets` and then `encode_datasets`."""
    return encode_datasets(experiment, load_datasets(experiment, keep_raw, required_columns))


def load_datasets(experiment: Experiment, keep_raw: bool, required_columns: Sequence[str]) -> list[Dataset]:
    """Load and validate the datasets of `experiment`. `keep_raw` and `required_columns` go to `load_dataset`."""
    return [_load_from_spec(spec, keep_raw, required_columns) for spec in experiment.datasets]


def encode_datasets(experiment: Experiment, datasets: list[Dataset]) -> list[EncodedDataset]:
    """Encode the loaded `datasets` of `experiment`, each under its own overrides."""
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"two datasets are named {name!r}; rename a file, or give one a `name` in a config"
            )
    experiment = resolve_task(experiment, datasets)
    check_overrides(experiment, names)

    encoded = [
        _prepare_dataset(dataset, apply_dataset_overrides(experiment, dataset.name)) for dataset in datasets
    ]
    if experiment.positive is not None and all(data.positive_label is None for data in encoded):
        raise InputError(f"positive={experiment.positive!r} needs a dataset with exactly two classes")
    return encoded


def _load_from_spec(spec: DatasetSpec, keep_raw: bool, required_columns: Sequence[str]) -> Dataset:
    """Read, generate or validate the dataset that `spec` describes."""
    name = spec.name
    source = (spec.path or spec.name) if spec.live is None else spec.live
    if spec.generator:
        generator = spec.generator.build_component(DatasetGenerator)
        name = name or generator.label
        with wrap_user_errors(generator.label):
            source = generator.component.generate()
    if isinstance(source, Dataset):
        return validate_dataset(source, name or source.name, **spec.read_options)
    return load_dataset(
        source,  # type: ignore[arg-type]
        name=name,
        keep_raw=keep_raw,
        required_columns=required_columns,
        **spec.read_options,
    )


def _prepare_dataset(dataset: Dataset, experiment: Experiment) -> EncodedDataset:
    """Apply the missing-value policy and the probes of `experiment` to `dataset`, and encode it."""
    if experiment.positive is not None and dataset.task == "regression":
        raise InputError(
            f"positive={experiment.positive!r} names a class, but the target of {dataset.name} is continuous; omit it"
        )
    robust = experiment.prepare.resolve_defaults(dataset.is_trusted).robust
    dataset = _apply_missing_value_policy(dataset, experiment.prepare)
    if experiment.probes:
        probe_fraction = float(experiment.probes.removesuffix("%")) / 100
        dataset = add_probe_features(dataset, probe_fraction, experiment.seed)
    return EncodedDataset.from_dataset(
        dataset, experiment.seed, experiment.positive, bool(robust), experiment.prepare.clinical_labels
    )


def _build_target(
    y: IntArray,
    classes: list[object],
    positive: str | None,
    robust: bool,
    clinical_labels: bool,
    dataset_name: str,
) -> ClassTarget:
    """Build the target. It has a positive class if exactly two classes are not rare."""
    target = ClassTarget(y, np.arange(len(classes)))
    if robust:
        target = replace(target, rare_classes=_find_rare_classes(target.class_sizes))
    common_classes = np.delete(target.classes, target.rare_classes)
    if len(common_classes) != 2:
        return target
    labels = [classes[index] for index in common_classes]
    if positive is None:
        positive_index = infer_positive_class(labels, target.class_sizes[common_classes], clinical_labels)
    else:
        positive_index = _find_class_index(positive, labels, dataset_name)
    return replace(target, positive=int(common_classes[positive_index]))


def _find_rare_classes(class_sizes: IntArray) -> tuple[int, ...]:
    """Return the indices of the rare classes, or none if fewer than two other classes would remain."""
    small_size = min(_SMALL_CLASS_SIZE, class_sizes.sum() * _SMALL_CLASS_PERCENT / 100)
    is_rare = (class_sizes < _MIN_CLASS_SIZE) | (class_sizes < small_size)
    if (~is_rare).sum() < 2:
        return ()
    return tuple(np.flatnonzero(is_rare).tolist())


def _find_class_index(label: str, classes: list[object], dataset_name: str) -> int:
    """Return the index of `label` in `classes`, by an exact match or else a normalized one."""
    for normalize in (str, normalize_label):
        names = [normalize(name) for name in classes]
        if normalize(label) in names:
            return names.index(normalize(label))
    raise make_unknown_name_error(f"class of {dataset_name}", label, map(str, classes))


def _find_robust_columns(labeled_data: LabeledData, dataset: Dataset) -> dict[str, list[str]]:
    """Map each field of `RobustPreprocessor` to the columns that it changes, excluding probes."""
    preprocessor = RobustPreprocessor.fit(labeled_data.take_training_rows())
    return {
        step: dataset.X.columns[list(indices)].difference(list(dataset.probes), sort=False).tolist()
        for step, indices in vars(preprocessor).items()
    }


def _build_robust_notes(
    labeled_data: LabeledData, robust_columns: dict[str, list[str]], classes: list[object]
) -> list[Note]:
    """Describe what `prepare: {robust: true}` does to all rows, and so most likely to each split's."""
    notes = []
    if columns := robust_columns.get("limits"):
        notes.append(Note("outliers_clipped", columns=columns))
    if columns := robust_columns.get("scores"):
        notes.append(Note("heavy_tails_transformed", columns=columns))
    if columns := robust_columns.get("fillers"):
        notes.append(Note("informative_missing_values", columns=columns))
    if rare_classes := list(labeled_data.target.to_classes().rare_classes):
        labels = [str(classes[index]) for index in rare_classes]
        notes.append(Note("rare_classes", labels=labels, n_rows=labeled_data.class_sizes[rare_classes].sum()))
    if notes:
        notes.append(Note("robust_preparation"))
    return notes


def _apply_missing_value_policy(dataset: Dataset, preprocessing: PreprocessingConfig) -> Dataset:
    """Drop the incomplete rows of `dataset` if `preprocessing` says so, and update its missing-value notes."""
    is_default_policy = preprocessing.gaps != "drop" and preprocessing.nominal != "numbers"
    if is_default_policy or not build_missing_value_notes(dataset.X):
        return dataset
    notes = [note for note in dataset.notes if note.code not in MISSING_VALUE_CODES]
    if preprocessing.gaps != "drop":
        notes += build_missing_value_notes(dataset.X, categorical_as_numeric=True)
        return replace(dataset, notes=tuple(notes))

    is_complete = dataset.X.notna().all(axis=1).to_numpy()
    if dataset.y[is_complete].nunique() < 2:
        values = "target values" if dataset.task == "regression" else "classes"
        raise InputError(
            f"{dataset.name} has fewer than two {values} after `gaps: drop` removes the rows with missing values"
        )
    notes.append(Note("incomplete_rows_excluded", n_rows=(~is_complete).sum()))
    return replace(_filter_rows(dataset, is_complete), notes=tuple(notes))


def _filter_rows(dataset: Dataset, row_mask: BoolArray) -> Dataset:
    """Return the rows of `dataset` for which `row_mask` is True."""
    changes: dict[str, Any] = {}
    for name in ("X", "y", "groups", "subjects", "time"):
        values = getattr(dataset, name)
        if values is not None:
            changes[name] = values[row_mask].reset_index(drop=True)
    if dataset.raw_columns:
        changes["raw_columns"] = _filter_raw_rows(dataset.raw_columns, row_mask)
    if dataset.n_train_rows:
        changes["n_train_rows"] = int(row_mask[: dataset.n_train_rows].sum())
    if dataset.row_numbers is not None:
        changes["row_numbers"] = dataset.row_numbers[row_mask]
    return replace(dataset, **changes)


def _filter_raw_rows(raw_columns: RawColumns, row_mask: BoolArray) -> RawColumns:
    def take_columns(indices: Sequence[int]) -> pd.DataFrame:
        if len(indices) == 0:  # a raw table without columns has no rows to mask
            return pd.DataFrame(index=pd.RangeIndex(int(row_mask.sum())))
        return raw_columns.take_columns(indices)[row_mask].reset_index(drop=True)

    return RawColumns(raw_columns.names, take_columns)
