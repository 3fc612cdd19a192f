"""Downloading and reading `uci:ID`: any dataset that ucimlrepo can import, with its column roles."""

import json
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError

lazy import ucimlrepo.fetch

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_list
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.delimited import read_delimited
from fuzzysel.datasets.readers.files import read_file
from fuzzysel.datasets.table import RawTable
from fuzzysel.datasets.transfer import call_with_retries, fetch_url


class _Metadata(NamedTuple):
    data_url: str | None
    roles: dict[str, str]  # by column name


def download_uci(name: str, hint: str) -> tuple[bytes, bytes]:
    """Download `name`, and return its table as CSV and its columns' roles as JSON. `hint` ends error messages."""
    metadata = call_with_retries(partial(_fetch_metadata, name), name, hint)
    if metadata is None:
        raise InputError(f"UCI has no dataset {name}; the number is in the URL of a dataset's page")
    if not metadata.data_url:
        raise InputError(
            f"UCI does not serve {name} as a table; download it from its page, and give its path"
        )
    data = call_with_retries(partial(_fetch_table, metadata.data_url, metadata.roles), name, hint)
    return data, json.dumps(metadata.roles, indent=1).encode()


def _fetch_metadata(name: str) -> _Metadata | None:
    """Request the metadata of `name` from UCI's API. Return None if there is no such dataset."""
    url = f"{ucimlrepo.fetch.API_BASE_URL}?id={name.removeprefix('uci:')}"
    response = fetch_url(url)
    try:
        payload = json.loads(response.body)
        status = int(payload["status"])  # the API can report an error in the body of an HTTP 200 response
        if status == HTTPStatus.NOT_FOUND:
            return None
        if status != HTTPStatus.OK:
            with HTTPError(url, status, payload.get("message", ""), response.headers, None) as http_error:
                raise http_error
        data_url = payload["data"]["data_url"]
        variables = payload["data"]["variables"] if data_url else []
        return _Metadata(data_url, {variable["name"]: variable["role"] for variable in variables})
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{url} returned invalid metadata ({type(error).__name__}: {error})") from error


def _fetch_table(url: str, roles: dict[str, str]) -> bytes:
    """Download the CSV file at `url`, and check that it has every column in `roles`."""
    data = fetch_url(url).body
    table = read_delimited(data, "the download", ReadOptions(decimal="point"), header=True)
    if missing_columns := [name for name in roles if not table.match_columns(name)]:
        raise table.make_error(f"it lacks the columns {format_list(missing_columns)}")
    return data


def read_uci(path: Path, roles_path: Path, options: ReadOptions) -> RawTable:
    """Read a UCI table. Only columns with the role Feature are features, and the role Target is the default target."""
    table = read_file(path, options, header=True)
    if options.transpose or options.labels:
        raise table.make_error(
            "it has one row for each sample and its own labels, so --transpose and --labels do not apply"
        )
    try:
        roles_by_name = json.loads(roles_path.read_bytes())
        roles = {table.resolve_column(name): role for name, role in roles_by_name.items()}
    except (OSError, ValueError) as error:
        raise InputError(f"{roles_path} cannot be read: {error}; remove it and fetch it again") from error
    non_feature_columns = frozenset(index for index, role in roles.items() if role != "Feature")
    table = replace(table, non_feature_columns=non_feature_columns)
    if options.target is not None:
        return table.with_target(table.resolve_column(options.target))

    target_indices = [index for index, role in roles.items() if role == "Target"]
    if not target_indices:
        raise table.make_error("UCI declares no target; choose one with --target")
    if len(target_indices) > 1:
        target_names = format_list(table.names[index] for index in target_indices)
        raise table.make_error(f"UCI declares the targets {target_names}; choose one with --target")
    return table.with_target(target_indices[0])
