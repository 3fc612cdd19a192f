"""Downloads, against a mock of UCI and GitHub on loopback."""

import hashlib
import io
import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
import zipfile
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import ucimlrepo.fetch
from scipy.io import savemat

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.errors import InputError, RunError
from fuzzysel.datasets import CATALOG, download, fetch_dataset, load_dataset, transfer
from fuzzysel.datasets.catalog import BUNDLED_DIRECTORY

ARCHIVE_CSV_OPTIONS = {"climate": {"sep": " "}, "qsar": {"sep": ";", "header": False}}


class RepositoryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requested_paths.append(self.path)
        if server.queued_responses.get(self.path):
            self.send_queued_response(*server.queued_responses[self.path].pop(0))
            return
        body = server.files[self.path]
        is_api_request = "/api/" in self.path
        if not is_api_request:
            server.download_count += 1
        fault = None
        if server.faults and is_api_request == server.has_faulty_api:
            fault = server.faults.pop(0)

        if fault == "html":
            body = b"<!DOCTYPE html>\n<html><body>Down for maintenance, sorry</body></html>\n"
        self.send_response(int(fault) if fault in ("404", "502") else 200)
        if fault != "truncated without length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "slow":
            time.sleep(0.7)
        if fault in ("stall", "truncated", "truncated without length"):
            body = body[: len(body) // 2]
        self.wfile.write(body)
        if fault == "stall":
            server.shutdown_event.wait(5)

    def send_queued_response(self, status, headers, body):
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class MockRepository(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), RepositoryHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = []  # one for each following data request, or each API request if `has_faulty_api`
        self.has_faulty_api = False
        self.download_count = 0
        self.shutdown_event = threading.Event()
        self.queued_responses = {}
        self.requested_paths = []

    def queue_response(self, path, status, headers=None, body=b"", count=1):
        """Answer the next `count` requests for `path` with this response."""
        self.queued_responses.setdefault(path, []).extend([(status, headers or {}, body)] * count)

    def publish_dataset(self, name, table):
        """Serve `table`, which has the catalog's format, in the format that UCI uses for the dataset `name`."""
        entry = CATALOG[name]
        table = table.copy()
        identifiers = "phon_R01_" + table.pop("group") + "_1" if entry.subject else range(len(table))
        for column in reversed(entry.ids):
            table.insert(0, column, identifiers)
        table = table.rename(columns={"class": entry.target})
        if entry.archive:
            self.publish_archive(entry, table)
        else:
            self.publish_csv(entry, table)

    def publish_archive(self, entry, table):
        csv_options = ARCHIVE_CSV_OPTIONS.get(entry.name, {"header": False})
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(entry.member, table.to_csv(index=False, **csv_options).replace(" ", "  "))
        self.files[f"/{entry.uci}/{entry.archive}"] = buffer.getvalue()

    def publish_csv(self, entry, table):
        table.insert(3, entry.target, table.pop(entry.target))
        names = [column.partition("(")[0] for column in table]  # UCI strips the units, so some names repeat
        self.files[f"/{entry.uci}/data.csv"] = table.to_csv(index=False, header=names).encode()
        metadata = {
            "name": entry.name,
            "data_url": f"{self.url}/{entry.uci}/data.csv",
            "variables": [{"name": column, "role": "Feature"} for column in names],
            "additional_info": None,
            "intro_paper": None,
        }
        self.files[f"/api/dataset?id={entry.uci}"] = json.dumps({"status": 200, "data": metadata}).encode()


def set_base_urls(url, monkeypatch):
    monkeypatch.setattr(ucimlrepo.fetch, "API_BASE_URL", f"{url}/api/dataset")
    monkeypatch.setattr(download, "UCI_BASE_URL", url)
    monkeypatch.setattr(download, "GITHUB_BASE_URL", url)


@pytest.fixture
def repository(offline, monkeypatch):
    with MockRepository() as server:
        set_base_urls(server.url, monkeypatch)
        monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("FUZZYSEL_OFFLINE")
        server.publish_dataset("parkinsons", make_random_table("parkinsons"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown_event.set()
        server.shutdown()


@pytest.fixture
def recorded_delays(repository, monkeypatch):
    """Record the delays before retries, without sleeping."""
    delays = []
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (1, 4))
    monkeypatch.setattr(transfer, "sleep", delays.append)
    return delays


def make_random_table(name):
    """Return random values with the shape and class sizes of the catalog dataset `name`."""
    entry = CATALOG[name]
    values = np.random.default_rng(0).integers(1, 99, (entry.rows, entry.features))
    table = pd.DataFrame(values, columns=entry.feature_names)
    subjects = {"group": [f"S{row // 6:02}" for row in range(entry.rows)]} if entry.subject else {}
    labels = np.repeat(list(entry.classes), list(entry.classes.values()))
    return pd.concat([table, pd.DataFrame(subjects | {"class": labels})], axis=1)


@pytest.mark.parametrize("name", [name for name in CATALOG if CATALOG[name].uci and name != "isolet"])
def test_download_matches_reference(name, repository, data_directory):
    reference = pd.read_csv(next(data_directory.glob(f"{name}.csv*")), dtype=str)
    repository.publish_dataset(name, reference)
    downloaded = pd.read_csv(io.BytesIO(download.download_dataset(CATALOG[name])), dtype=str)
    assert downloaded.equals(reference)
    assert repository.download_count == 1


def test_download_cached_and_checksum_mismatch_noted(repository, cache_directory):
    notes = []
    assert fetch_dataset("parkinsons", notify=notes.append) == cache_directory / "parkinsons.csv"
    assert [note.code for note in notes] == ["dataset_downloaded", "catalog_mismatch"]
    dataset = load_dataset("parkinsons")
    np.testing.assert_array_equal(dataset.X, make_random_table("parkinsons").iloc[:, :22])
    assert (dataset.groups[0], repository.download_count) == ("S00", 1)


def test_bundled_dataset_not_downloaded(repository):
    assert (fetch_dataset("iris"), repository.download_count) == (BUNDLED_DIRECTORY / "iris.csv", 0)


def test_corrupt_cache_entry_downloaded_again(repository):
    path = fetch_dataset("parkinsons")
    original_bytes = path.read_bytes()
    path.write_bytes(original_bytes[:5000])
    assert fetch_dataset("parkinsons").read_bytes() == original_bytes


def test_corrupt_cache_symlink_is_replaced_and_target_is_unchanged(repository, cache_directory, write):
    target = write("x,class\n1,a\n")
    cache_directory.mkdir()
    (cache_directory / "parkinsons.csv").symlink_to(target)
    assert load_dataset("parkinsons").X.shape == (195, 22)
    assert target.read_text() == "x,class\n1,a\n"


@pytest.mark.parametrize("fault", ["stall", "502", "truncated", "truncated without length", "html"])
def test_persistent_fault_caches_nothing_and_api_fault_recovers(
    fault, repository, cache_directory, monkeypatch
):
    if fault == "stall":
        monkeypatch.setattr(transfer, "READ_TIMEOUT", 0.4)
    repository.faults = [fault] * 4  # ucimlrepo, and then three attempts
    with pytest.raises(RunError, match="FUZZYSEL_DATA"):
        fetch_dataset("parkinsons")
    assert [path for path in cache_directory.iterdir() if path.suffix != ".lock"] == []
    assert socket.getdefaulttimeout() is None

    repository.faults = [fault]
    repository.has_faulty_api = True
    assert load_dataset("parkinsons").X.shape == (195, 22)


@pytest.mark.parametrize(
    ("name", "corrupt_table", "expected_cause"),
    [
        ("parkinsons", lambda table: table[:-1], "194 rows"),
        ("parkinsons", lambda table: table.drop(columns="PPE"), "21 features"),
        ("parkinsons", lambda table: table.assign(**{"class": 1}), "classes"),
        (
            "parkinsons",
            lambda table: table.assign(**{"MDVP:Jitter(Abs)": table["MDVP:Jitter(%)"]}),
            "5 is a copy",
        ),
        ("satimage", lambda table: table, "training rows"),
    ],
)
def test_mismatched_download_not_cached(name, corrupt_table, expected_cause, repository, cache_directory):
    repository.publish_dataset(name, corrupt_table(make_random_table(name)))
    with pytest.raises(RunError, match=expected_cause):
        fetch_dataset(name)
    assert not (cache_directory / f"{name}.csv").exists()


def test_refused_connection_fails_without_retry(repository, monkeypatch):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # it does not listen, so connections are refused
        set_base_urls(f"http://127.0.0.1:{bound_socket.getsockname()[1]}", monkeypatch)
        monkeypatch.setattr(transfer, "RETRY_DELAYS", (20, 20))
        start = time.monotonic()
        with pytest.raises(RunError, match="fetch parkinsons --to DIRECTORY"):
            fetch_dataset("parkinsons")
    assert time.monotonic() - start < 10


CA_EXTENSIONS = {
    "basicConstraints": "critical,CA:TRUE",
    "keyUsage": "critical,keyCertSign",
    "subjectKeyIdentifier": "hash",
}
SERVER_EXTENSIONS = {"subjectAltName": "IP:127.0.0.1", "authorityKeyIdentifier": "keyid"}


@pytest.fixture
def enable_tls(repository, tmp_path, monkeypatch):
    """Serve HTTPS with a certificate from a private CA, as a company proxy does. None omits an extension."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command to create certificates")

    def create_certificate(name, extensions, signing_options):
        lines = [f"{key}={value}" for key, value in extensions.items() if value is not None]
        config = ["[req]", "distinguished_name=subject", "[subject]", "[extensions]", *lines]
        (tmp_path / f"{name}.cnf").write_text("\n".join(config) + "\n")
        key_options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"  # faster to generate than RSA
        commands = [
            f"req -new -config {name}.cnf {key_options} -subj /CN={name} -keyout {name}.key -out {name}.csr",
            f"x509 -req -in {name}.csr -extfile {name}.cnf -extensions extensions {signing_options} -out {name}.pem",
        ]
        for command in commands:
            subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)

    def enable_tls(ca_overrides, server_overrides, is_trusted=True):
        create_certificate("ca", CA_EXTENSIONS | ca_overrides, "-signkey ca.key")
        create_certificate(
            "server", SERVER_EXTENSIONS | server_overrides, "-CA ca.pem -CAkey ca.key -set_serial 2"
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
        repository.socket = context.wrap_socket(repository.socket, server_side=True)
        set_base_urls(repository.url.replace("http", "https"), monkeypatch)
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    return enable_tls


def test_download_succeeds_with_ca_in_ssl_cert_file(enable_tls):
    enable_tls({}, {})
    assert load_dataset("parkinsons").X.shape == (195, 22)


@pytest.mark.parametrize(
    ("ca_overrides", "server_overrides", "expected_cause"),
    [
        ({}, {"authorityKeyIdentifier": "none"}, "Missing Authority Key Identifier"),
        ({"basicConstraints": "CA:TRUE"}, {}, "Basic Constraints of CA cert not marked critical"),
        ({"basicConstraints": None}, {}, "invalid CA certificate"),
        ({"keyUsage": None}, {}, "CA cert does not include key usage extension"),
    ],
)
def test_strict_verification_error_names_cause_and_remedy(
    ca_overrides, server_overrides, expected_cause, enable_tls, repository, recorded_delays
):
    enable_tls(ca_overrides, server_overrides)
    for name in ("parkinsons", "uci:900"):
        with pytest.raises(RunError, match=f"VERIFY_X509_STRICT.*{expected_cause}.*reissue") as raised:
            fetch_dataset(name)
        assert "SSL_CERT_FILE" not in str(raised.value)
    assert repository.requested_paths == []
    assert recorded_delays == []


def test_untrusted_issuer_is_not_reported_as_strict_verification_error(enable_tls):
    enable_tls({}, {}, is_trusted=False)
    with pytest.raises(RunError, match=r"issuer.*not trusted.*SSL_CERT_FILE") as raised:
        fetch_dataset("parkinsons")
    assert "VERIFY_X509_STRICT" not in str(raised.value)


def test_hostname_mismatch_is_not_attributed_to_proxy(enable_tls):
    enable_tls({}, {"subjectAltName": "DNS:other.invalid"})
    with pytest.raises(RunError) as raised:
        fetch_dataset("parkinsons")
    reason = "IP address mismatch, certificate is not valid for '127.0.0.1'"
    expected_cause = f"the TLS certificate failed verification: {reason}"
    hint = download.format_offline_hint(CATALOG["parkinsons"])
    assert str(raised.value) == f"could not download parkinsons: {expected_cause}. {hint}"


@pytest.mark.slow
def test_concurrent_processes_download_once(repository):
    repository.faults = ["slow"]
    code = (
        "import ucimlrepo.fetch; from fuzzysel.datasets import download, load_dataset;"
        f"download.UCI_BASE_URL = '{repository.url}';"
        f"ucimlrepo.fetch.API_BASE_URL = '{repository.url}/api/dataset';"
        "print(load_dataset('parkinsons').X.shape)"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) for _ in range(2)
    ]
    assert [process.communicate(timeout=60)[0].strip() for process in processes] == ["(195, 22)"] * 2
    assert repository.download_count == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, entry in CATALOG.items() if entry.github])
def test_original_github_file_matches_checksum(name, repository, data_directory, monkeypatch):
    entry = CATALOG[name]
    original = data_directory / "originals" / entry.github.rpartition("/")[2]
    if not original.is_file():
        pytest.skip("needs the original file, in originals/ under FUZZYSEL_DATA")
    monkeypatch.delenv("FUZZYSEL_DATA")
    repository.files[f"/{entry.github}"] = original.read_bytes()
    notes = []
    fetch_dataset(name, notify=notes.append)
    assert [note.code for note in notes] == ["dataset_downloaded"]
    dataset = load_dataset(name)
    assert (dataset.task, dataset.X.shape) == (entry.task, (entry.rows, entry.features))


@pytest.fixture
def github_entry(repository):
    """A small catalog entry whose GitHub file `repository` serves."""
    buffer = io.BytesIO()
    savemat(buffer, {"X": [[0.1, 2], [3, 4], [5, 6]], "Y": [1, 2, 2]})
    repository.files[f"/{CATALOG['colon'].github}"] = buffer.getvalue()
    shape = {"rows": 3, "features": 2, "classes": {"normal": 1, "tumor": 2}}
    return replace(CATALOG["colon"], **shape, sha256=hashlib.sha256(buffer.getvalue()).hexdigest())


def test_github_file_verified_by_sha256(github_entry):
    assert download.download_dataset(github_entry) == b"g1,g2,class\n0.1,2,normal\n3,4,tumor\n5,6,tumor\n"
    with pytest.raises(RunError, match="SHA-256"):
        download.download_dataset(replace(github_entry, sha256="0" * 64))


def test_transient_error_is_retried_and_client_error_is_not(github_entry, repository, recorded_delays):
    repository.faults = ["502", "truncated"]
    download.download_dataset(github_entry)
    repository.faults = ["404"]
    with pytest.raises(RunError, match="404"):
        download.download_dataset(github_entry)
    assert recorded_delays == [1, 4]


SERVER_DATE = "Sun, 06 Nov 1994 08:49:00 GMT"


@pytest.mark.parametrize(
    ("status", "retry_after", "expected_delay"),
    [
        (429, "3", 3),
        (503, "120", 120),
        (503, "Sun, 06 Nov 1994 08:49:37 GMT", 37),
        (503, "Sunday, 06-Nov-94 08:49:37 GMT", 37),
        (503, "Sun Nov  6 08:49:37 1994", 37),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", 1),
        (503, "Sun, 06 Nov 99999999999999999999 08:00:00 GMT", 1),
        *[(429, value, 1) for value in ("0", "-5", "nan", "soon", "")],
    ],
)
def test_retry_after_sets_delay(
    status, retry_after, expected_delay, github_entry, repository, recorded_delays, caplog
):
    repository.queue_response(
        f"/{github_entry.github}", status, {"Retry-After": retry_after, "Date": SERVER_DATE}
    )
    assert download.download_dataset(github_entry).startswith(b"g1,g2,class")
    assert recorded_delays == [expected_delay]
    assert (f"Waiting {expected_delay} s" in caplog.text) == (expected_delay >= 5)


def test_retry_after_date_uses_local_clock_without_date_header(github_entry, repository, recorded_delays):
    retry_after = formatdate(time.time() + 100, usegmt=True)
    repository.queue_response(f"/{github_entry.github}", 503, {"Retry-After": retry_after})
    download.download_dataset(github_entry)
    assert recorded_delays == [pytest.approx(95, abs=5)]


def test_error_after_last_attempt_names_retry_after(github_entry, repository, recorded_delays):
    repository.queue_response(f"/{github_entry.github}", 429, {"Retry-After": "30"}, count=3)
    with pytest.raises(RunError, match=r"status 429.*wait of 30 s"):
        download.download_dataset(github_entry)
    assert recorded_delays == [30, 30]


@pytest.mark.parametrize("path", ["/api/dataset?id=174", "/174/data.csv"])
def test_ucimlrepo_fallback_waits_for_retry_after(path, repository, recorded_delays, capsys):
    repository.queue_response(path, 429, {"Retry-After": "30"})
    cli.main(["fetch", "parkinsons"], standalone_mode=False)
    assert recorded_delays == [30]
    assert "Waiting 30 s to retry parkinsons" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "path"), [("parkinsons", "/api/dataset?id=174"), ("uci:900", "/api/dataset?id=900")]
)
def test_retry_after_above_limit_fails_without_waiting(name, path, repository, recorded_delays):
    repository.queue_response(path, 503, {"Retry-After": "3600"})
    with pytest.raises(RunError, match=r"wait of 3,600 s.*limit of 120 s.*FUZZYSEL_DATA"):
        fetch_dataset(name)
    assert repository.requested_paths == [path]
    assert recorded_delays == []


def test_fetch_shows_progress_bar_in_terminal(repository, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    repository.faults = ["slow"]
    cli.main(["fetch", "parkinsons"], standalone_mode=False)
    assert "Downloading" in capsys.readouterr().err


@pytest.fixture
def serve_uci(repository, clinic):
    """A function that serves `clinic` as uci:900. Its keyword arguments override the column roles."""

    def serve_uci(status=200, data_url=f"{repository.url}/900/data.csv", **roles):
        table = clinic.assign(visit=np.arange(40) % 7, stage=np.arange(40) % 3)
        default_roles = dict.fromkeys(table, "Feature") | {"class": "Target", "visit": "ID", "stage": "Other"}
        variables = [{"name": name, "role": role} for name, role in (default_roles | roles).items()]
        metadata = {"data_url": data_url, "variables": variables}
        repository.files["/api/dataset?id=900"] = json.dumps({"status": status, "data": metadata}).encode()
        repository.files["/900/data.csv"] = table.to_csv(index=False).encode()

    return serve_uci


@pytest.mark.slow
def test_uci_dataset_cached_and_usable_from_data_directory(
    serve_uci, repository, assert_is_clinic, tmp_path, monkeypatch
):
    serve_uci()
    repository.faults = ["html", "truncated"]
    assert_is_clinic(load_dataset("uci:900"))
    cli.main(["fetch", "uci:900", "--to", str(tmp_path / "data")], standalone_mode=False)
    monkeypatch.setenv("FUZZYSEL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("FUZZYSEL_CACHE", str(tmp_path / "empty"))
    results = fuzzysel.compare("uci:900", "mim", drop="dose", folds=2, repeats=1, jobs=1)
    assert (set(results.rankings["feature"]), repository.download_count) == ({"âge", "ville"}, 3)


def test_multiple_uci_targets_require_choice_and_are_not_features(serve_uci, assert_is_clinic):
    serve_uci(stage="Target")
    with pytest.raises(InputError, match=r"targets 'class'.*'stage'.*--target"):
        load_dataset("uci:900")
    assert_is_clinic(load_dataset("uci:900", target="class"))


@pytest.mark.parametrize(
    ("response", "expected_cause"), [({"status": 404}, "no dataset"), ({"data_url": None}, "its page")]
)
def test_unavailable_uci_dataset_raises(serve_uci, response, expected_cause):
    serve_uci(**response)
    with pytest.raises(InputError, match=expected_cause):
        load_dataset("uci:900")


SERVER_ERROR_BODY = b'{"status": 500, "message": "Internal Server Error"}'


@pytest.mark.parametrize(
    ("http_status", "body", "expected_cause"),
    [
        (200, SERVER_ERROR_BODY, r"server error 500 \('Internal Server Error'\); try again later"),
        (500, SERVER_ERROR_BODY, "server error 500"),
        (200, b'{"status": 429}', "status 429"),
        (200, b'{"status": 200, "data": null}', "invalid metadata"),
        (200, b"<html>Maintenance</html>", "invalid metadata"),
    ],
)
def test_uci_api_error_is_retried_and_reported(
    http_status, body, expected_cause, repository, recorded_delays
):
    repository.queue_response("/api/dataset?id=900", http_status, body=body, count=3)
    with pytest.raises(RunError, match=expected_cause):
        fetch_dataset("uci:900")
    assert recorded_delays == [1, 4]


def test_uci_download_recovers_from_server_error_in_json(
    serve_uci, repository, recorded_delays, assert_is_clinic
):
    serve_uci()
    repository.queue_response("/api/dataset?id=900", 200, {"Retry-After": "7"}, SERVER_ERROR_BODY)
    assert_is_clinic(load_dataset("uci:900"))
    assert recorded_delays == [7]


def test_ucimlrepo_server_error_falls_back_to_csv_and_is_reported(repository, recorded_delays):
    repository.queue_response("/api/dataset?id=174", 200, body=SERVER_ERROR_BODY, count=2)
    repository.queue_response("/174/data.csv", 503, count=3)
    with pytest.raises(RunError, match="server error 503"):
        fetch_dataset("parkinsons")
    assert recorded_delays == [1, 4]
    assert load_dataset("parkinsons").X.shape == (195, 22)
