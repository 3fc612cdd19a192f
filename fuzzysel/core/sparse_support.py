"""Which selectors rank a sparse matrix without densifying it, and the error that names them."""

import warnings

from fuzzysel.core.component import load_registered_classes
from fuzzysel.core.errors import InputError
from fuzzysel.core.memory import require_memory
from fuzzysel.core.ranking import compute_half_size
from fuzzysel.core.sparse_data import SparseLabeledData

_MAX_DEFAULT_ENTRY_READS = 1e10  # a greedy search takes minutes for this many
# The methods of a selector that receive the training data, and that a subclass may override.
_DATA_METHODS = (
    "score_features",
    "criterion",
    "rank_features",
    "get_entropy_cache",
    "get_binned_features",
    "sort_training_rows",
)


def supports_sparse(selector_class: type) -> bool:
    """Return whether the tag `accepts_sparse` applies to `selector_class`.

    An inherited tag does not apply if a method that receives the data was overridden after the tag was declared,
    since that method may require dense arrays.
    """
    for cls in selector_class.__mro__:
        attributes = vars(cls)
        if "accepts_sparse" in attributes:
            return bool(attributes["accepts_sparse"])
        if not attributes.keys().isdisjoint(_DATA_METHODS):
            break
    return False


def list_sparse_selectors() -> list[str]:
    """Return the registered names of the selectors that do not densify a sparse matrix."""
    return [name for name, cls in load_registered_classes("selector").items() if supports_sparse(cls)]


def warn_if_default_size_is_slow(selector_name: str, data: SparseLabeledData) -> None:
    """Warn if a greedy search of `data` for the default number of features, which is half, would take minutes."""
    n_steps = compute_half_size(data.n_features)
    if n_steps * data.columns.nnz > _MAX_DEFAULT_ENTRY_READS:
        warnings.warn(
            f"with n_features_to_select=None, {selector_name} selects {n_steps:,} features, and reads all"
            f" {data.columns.nnz:,} entries of X for each; set n_features_to_select to the number that you need",
            stacklevel=5,  # the caller of `fit`
        )


def require_memory_to_densify(shape: tuple[int, ...], bytes_per_cell: int, consumer: str) -> None:
    """Raise InputError, with the alternatives, if a dense copy of a sparse matrix does not fit in memory.

    Parameters
    ----------
    shape : tuple of int
        The shape (n_rows, n_features) of the matrix.
    bytes_per_cell : int
        The memory that the dense copy needs for each value, including temporary arrays.
    consumer : str
        What needs the dense copy, for the message.
    """
    n_rows, n_features = shape
    operation = f"{consumer} requires dense data, and the sparse matrix of {n_rows:,} x {n_features:,} then"
    try:
        require_memory(bytes_per_cell * n_rows * n_features, operation)
    except InputError as error:
        raise InputError(
            f"{error}. In Python, fuzzysel.make_selector(NAME, n_features_to_select=K).fit(X, y) ranks a SciPy"
            f" sparse matrix without densifying it, for these names: {', '.join(list_sparse_selectors())}."
            " To compare them, or to follow one with a dense method, make it a step of a scikit-learn Pipeline"
            " and cross-validate that"
        ) from None
