"""The types of the public functions' arguments, for a user's editor and type checker."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from fuzzysel.core.component import Component
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.progress import ProgressEstimate
from fuzzysel.datasets.options import ReadKeywords
from fuzzysel.datasets.readers.frames import FrameLike


class _SupportsFit(Protocol):
    def fit(self, *args: Any, **kwargs: Any) -> object: ...


class _SupportsSplit(Protocol):
    def split(self, *args: Any, **kwargs: Any) -> object: ...


ConfigMapping = Mapping[str, object]
DatasetLike = str | Path | FrameLike | Dataset | ConfigMapping
ComponentLike = str | ConfigMapping | Component | _SupportsFit | Callable[..., object]
ComponentsLike = ComponentLike | Sequence[ComponentLike]


class _CommonKeywords(TypedDict, total=False):
    out: Path | str | bool | None
    jobs: int | None
    scheduler: str | None
    reuse: bool
    progress: Callable[[int, int], None]
    forecast: Callable[[ProgressEstimate], None]

    protocol: str | ConfigMapping | Component | _SupportsSplit | None
    folds: int | None
    repeats: int | None
    robust: bool | None
    all_rows: bool | None
    max_repeats: int | None
    features: int | str | None
    sizes: int | str | Sequence[int | str] | None
    positive: str | int | None
    baseline: str | None
    significance_level: float | None
    seed: int | None
    save_splits: Path | str | None
    tests: ComponentsLike | None
    prepare: ConfigMapping | None
    tuning: ConfigMapping | None
    noise: ConfigMapping | Sequence[ConfigMapping] | None
    overrides: ConfigMapping | Sequence[ConfigMapping] | None
    report: Literal["full", "all", "views"] | None
    math: bool | None
    views: ConfigMapping | Sequence[ConfigMapping] | None


class CompareKeywords(_CommonKeywords, ReadKeywords, total=False):
    """The keyword arguments of `compare`."""

    classifiers: ComponentsLike | None
    regressors: ComponentsLike | None
    metrics: ComponentsLike | None
    probes: str | None
    paper: str | None
    as_published: ConfigMapping | None
    select: ConfigMapping | None


class RunKeywords(CompareKeywords, total=False):
    """The keyword arguments of `run`."""

    datasets: DatasetLike | Sequence[DatasetLike]
    selectors: ComponentsLike | None


class SelectKeywords(_CommonKeywords, ReadKeywords, total=False):
    """The keyword arguments of `select`."""

    selector: ComponentLike
    classifier: ComponentLike
    regressor: ComponentLike
    metric: ComponentLike
    tolerance: float
    fdr: float
    keep: str | Sequence[str]
    validate: bool
    test: Path | str | FrameLike | None
