"""Detecting a selector that returns only a mask, by one trial fit while planning.

No size truncates a mask, so under `features: curve` its one subset would be compared with the other selectors' means
over much smaller subsets.
"""

from fuzzysel.core.isolation import run_isolated
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import Split
from fuzzysel.execution.jobs import rank_features
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.model_selection.folds import LeakageConfig, prepare_split

_MAX_TRIAL_ROWS = 500  # the kind of output does not need more, and the trial is not cached


def is_mask_selector(selector_run: SelectorRun, data: LabeledData, split: Split) -> bool:
    """Fit `selector_run` on the training rows of `split`, and return whether it returns an unordered subset."""
    imputed = prepare_split(data, split, selector_run.preprocessing, LeakageConfig(), None).imputed
    if imputed.n_rows > _MAX_TRIAL_ROWS:
        imputed = imputed.stratified_subsample(_MAX_TRIAL_ROWS)
    try:
        return _run_trial(selector_run, imputed)
    except Exception, SystemExit:  # the run reports the failure, beside the other selectors' results
        return False


@run_isolated
def _run_trial(selector_run: SelectorRun, imputed: LabeledData) -> bool:
    return rank_features(imputed, selector_run).is_unordered
