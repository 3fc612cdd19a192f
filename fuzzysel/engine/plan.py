"""The plan: every split, size and setting of an experiment, and the workloads that they define."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fuzzysel.config.experiment import Experiment
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.spec import ResolvedComponent, compute_digest
from fuzzysel.core.subset_size import AUTO, CURVE, OWN
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.engine.split_export import save_splits
from fuzzysel.execution.jobs import Workload
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.metrics.subset_metrics import FeatureGroundTruth, SubsetMetric
from fuzzysel.model_selection.folds import LeakageConfig
from fuzzysel.model_selection.noise import Noise
from fuzzysel.stats.significance import ResamplingDesign

_SIZE_PHRASES = {
    CURVE: "several, with the scores averaged",
    OWN: "set by each selector",
    AUTO: "chosen within each training set",
}


@dataclass(frozen=True, eq=False)
class DatasetPlan:
    """The part of an experiment that runs on one dataset, either leak-free or as published.

    Attributes
    ----------
    experiment : Experiment
        The experiment, with this dataset's overrides applied.
    data : EncodedDataset
    leakage : LeakageConfig
        The deliberate leaks. It has none unless this plan reproduces a paper's protocol.
    design : ResamplingDesign
        The protocol, its splits, and the rows that they index.
    selector_runs : list of SelectorRun
    classifiers : list of ResolvedComponent
        The classifiers, or the regressors.
    scorers : dict of str to Scorer
        The prediction metrics, by label.
    subset_metrics : list of ResolvedComponent
    return_scores : bool
        Whether the classifiers return class scores as well as labels.
    requested_repeats : int
        The repeats of the protocol, before `max_repeats` limits them.
    """

    experiment: Experiment
    data: EncodedDataset
    leakage: LeakageConfig
    design: ResamplingDesign
    selector_runs: list[SelectorRun]
    classifiers: list[ResolvedComponent[Any]]
    scorers: dict[str, Scorer]
    subset_metrics: list[ResolvedComponent[SubsetMetric]]
    return_scores: bool
    requested_repeats: int

    @property
    def name(self) -> str:
        return self.data.dataset.name

    @property
    def labeled_data(self) -> LabeledData:
        """The rows that are split. Their groups and times may differ from those of `data.labeled_data`."""
        return self.design.data

    @property
    def subsampled_components(self) -> list[str]:
        """The labels of the components that are fitted on a subsample of the training rows."""
        n_rows = max((split.n_train for split in self.design.splits), default=0)
        labels = []
        for selector_run in self.selector_runs:
            if selector_run.preprocessing.selectors.needs_subsampling(selector_run.component, n_rows):
                labels.append(selector_run.label)
        for classifier in self.classifiers:
            if self.experiment.prepare.classifiers.needs_subsampling(classifier.component, n_rows):
                labels.append(classifier.label)
        return labels

    @cached_property
    def cv_workload(self) -> Workload:
        """The rankings and predictions of every split.

        Its leakage omits `groups`, which `labeled_data` reflects, and `choose`, which `ResultReader` applies.
        """
        data = self.labeled_data
        data_key = compute_digest(
            self.data.checksum,
            data.seed,
            *data.target.cache_key,
            data.groups is None,
            data.time is None,
        )
        selector_runs = []
        for selector_run in self.selector_runs:
            selector_runs += selector_run.expanded_runs
        classifiers: list[ResolvedComponent[Any]] = []
        for classifier in self.classifiers:
            classifiers += classifier.candidates or [classifier]
        return Workload(
            data_key=data_key,
            ground_truth=self.data.ground_truth if self.subset_metrics else FeatureGroundTruth(),
            leakage=LeakageConfig(fit_on=self.leakage.fit_on, scale_test=self.leakage.scale_test),
            splits=self.design.splits,
            selector_runs=selector_runs,
            classifiers=classifiers,
            subset_metrics=self.subset_metrics,
            return_scores=self.return_scores,
        )

    @cached_property
    def full_data_workload(self) -> Workload:
        """The rankings of all rows."""
        return replace(
            self.cv_workload,
            leakage=LeakageConfig(),
            splits=[],
            n_copies=1,
            classifiers=[],
            subset_metrics=[],
        )

    @cached_property
    def noisy_cv_workloads(self) -> dict[Noise, Workload]:
        """The splits with noise added to their training rows. Nothing is fitted on other rows, even as published."""
        leakage = LeakageConfig(scale_test=self.leakage.scale_test)
        workloads = {}
        for noise_config in self.experiment.noise:
            if not noise_config.scores:
                continue
            for level in noise_config.levels:
                noise = Noise(noise_config.kind, level)
                workloads[noise] = replace(self.cv_workload, noise=noise, leakage=leakage, subset_metrics=[])
        return workloads

    @cached_property
    def noisy_copy_workloads(self) -> dict[tuple[Noise, bool], Workload]:
        """The rankings of noisy copies of all rows, by the noise and by whether short reducts are padded."""
        workloads = {}
        for noise_config in self.experiment.noise:
            if not noise_config.copies:
                continue
            for level in noise_config.levels:
                noise = Noise(noise_config.kind, level)
                workload = replace(self.full_data_workload, noise=noise, n_copies=noise_config.copies)
                workloads[noise, noise_config.pad] = workload
        return workloads

    @property
    def workloads(self) -> list[Workload]:
        return [
            self.full_data_workload,
            self.cv_workload,
            *self.noisy_cv_workloads.values(),
            *self.noisy_copy_workloads.values(),
        ]


@dataclass(frozen=True)
class Plan:
    """Everything that an experiment will run.

    Attributes
    ----------
    experiment : Experiment
    dataset_plans : list of DatasetPlan
        The leak-free plan of each dataset.
    as_published_plans : list of DatasetPlan
        A second plan, with the leaks, for each dataset that has `as_published:`.
    """

    experiment: Experiment
    dataset_plans: list[DatasetPlan]
    as_published_plans: list[DatasetPlan]

    @property
    def workloads(self) -> list[tuple[Workload, LabeledData]]:
        """Every workload, with the rows that it runs on."""
        workloads = []
        for dataset_plan in [*self.dataset_plans, *self.as_published_plans]:
            workloads += [(workload, dataset_plan.labeled_data) for workload in dataset_plan.workloads]
        return workloads

    def save_splits(self) -> None:
        """Write the leak-free splits to `experiment.save_splits`, if that is set."""
        if path := self.experiment.save_splits:
            save_splits(Path(path), [(plan.data.dataset, plan.design.splits) for plan in self.dataset_plans])

    def describe(self) -> str:
        """Summarize the datasets, splits and components, for `--dry-run`."""
        lines = []
        for dataset_plan in self.dataset_plans:
            lines += _describe_dataset_plan(dataset_plan, dataset_plan.name)
        for dataset_plan in self.as_published_plans:
            lines += _describe_dataset_plan(dataset_plan, f"{dataset_plan.name}, as published")
        for kind, specs in self.experiment.get_component_specs().items():
            labels = ", ".join(spec.display_label for spec in specs)
            lines.append(f"{kind}: {labels or 'none'}")
        n_rankings = sum(workload.n_steps for workload, _ in self.workloads)
        lines.append(f"{n_rankings:,} rankings in all")
        return "\n".join(lines)


def _describe_dataset_plan(plan: DatasetPlan, title: str) -> list[str]:
    data = plan.labeled_data
    sizes = dict.fromkeys(selector_run.size for selector_run in plan.selector_runs)
    size_text = ", ".join(_SIZE_PHRASES.get(size, str(size)) for size in sizes)
    target = f"{len(plan.data.classes)} classes" if plan.data.classes else "a continuous target (regression)"
    return [
        f"{title}: {data.n_rows:,} rows, {data.n_features:,} features, {target}",
        f"  {len(plan.design.splits):,} splits by {plan.design.protocol.describe()}; subset size: {size_text}",
    ]
