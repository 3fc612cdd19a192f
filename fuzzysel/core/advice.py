"""Messages name options as `compare` and `select` spell them. `run` takes most of those as keys of its config."""

import re

# The options whose key has the same name: in the config's entry for a dataset, and then at its top level.
_DATASET_OPTIONS = (
    "allow censored decimal drop drop-class encoding group group-pattern labels missing nominal sheet target task"
    " time truth"
)
_EXPERIMENT_OPTIONS = "features metrics positive probes"
CONFIG_KEYS = frozendict(
    {option: option.replace("-", "_") for option in f"{_DATASET_OPTIONS} {_EXPERIMENT_OPTIONS}".split()}
)
# The YAML that replaces each option without a value.
CONFIG_FLAGS = frozendict(
    {
        "exact-labels": "exact_labels: true",
        "transpose": "transpose: true",
        "no-robust": "prepare: {robust: false}",
    }
)

# The unquoted values that messages suggest. Any other word after an option belongs to the sentence.
_KEYWORD_VALUES = (
    "balanced-accuracy|classification|comma|copies|curve|half|limit|order|point|regression|row|utf-16-le"
)
_QUOTED_TEXT = r"""(?:'[^']*'|"[^"]*")"""
# Other quoted text, such as a column's name, is the user's. It matches whole, so that no option is found in it.
_OPTION_PATTERN = re.compile(
    rf"(?<![^\s(])(?:{_QUOTED_TEXT}|--(?P<option>[a-z]+(?:-[a-z]+)*)"
    rf"(?P<value> (?:{_QUOTED_TEXT}|(?:{_KEYWORD_VALUES})(?![\w-])))?)"
)


def convert_options_to_keys(message: str) -> str:
    """Rewrite each option in `message` that `run` lacks as the equivalent key of a config.

    Parameters
    ----------
    message : str
        An error, a note or a sentence of a report.

    Returns
    -------
    message : str
        Options that `run` has, such as `--out`, are unchanged.

    Examples
    --------
    >>> convert_options_to_keys("give it to --drop, or give --allow copies, or choose another --out")
    'give it to `drop:`, or give `allow: copies`, or choose another --out'
    """
    return _OPTION_PATTERN.sub(_format_config_key, message)


def _format_config_key(match: re.Match[str]) -> str:
    option = match["option"]
    value = match["value"] or ""
    if option in CONFIG_KEYS:
        return f"`{CONFIG_KEYS[option]}:{value}`"
    if option in CONFIG_FLAGS:
        return f"`{CONFIG_FLAGS[option]}`{value}"
    return match[0]
