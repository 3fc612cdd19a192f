"""Real processes: interrupted, killed, and on a Dask cluster on loopback."""

import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import MagicMock

import psutil
import pytest

import fuzzysel
from fuzzysel.core.errors import RunError
from fuzzysel.core.user_code import load_reference, open_user_code_scope
from tests.processes import SlowRun, read_result_tables, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def serial_tables(tmp_path_factory):
    return SlowRun(tmp_path_factory.mktemp("serial")).run_to_completion("out", "--jobs", "1")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("interruption", ["ctrl-c", "kill"])
def test_interrupted_parallel_run_resumes_to_serial_tables(tmp_path, serial_tables, interruption):
    run = SlowRun(tmp_path)

    def has_progress_on_both_workers():
        pids = run.read_call_pids()
        return len(set(pids)) == 2 and len(pids) > 60

    with run.start_process("out", "--jobs", "2") as process:
        wait_until(lambda: has_progress_on_both_workers() or process.poll() is not None)
        workers = [psutil.Process(pid) for pid in set(run.read_call_pids())]
        if interruption == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        wait_until(lambda: not any(map(is_alive, workers)), timeout=10)
        _, stderr = process.communicate()
    if interruption == "ctrl-c":
        assert process.returncode == 130
        assert "Traceback" not in stderr
    assert read_result_tables(tmp_path / "out") == {}
    assert run.run_to_completion("out") == serial_tables
    assert len(run.read_call_pids()) <= 154 + 45  # two jobs of at most two seconds may be lost


class LoopbackCluster(ExitStack):
    """Starts Dask processes on loopback. Leaving the `with` block kills them."""

    def start_scheduler(self, scheduler_file):
        self._start_process("scheduler", "--port", "0", "--scheduler-file", str(scheduler_file))
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().strip().endswith("}"))
        self.address = json.loads(scheduler_file.read_text())["address"]

    def start_worker(self, **kwargs):
        return self._start_process("worker", self.address, "--nthreads", "1", "--no-nanny", **kwargs)

    def _start_process(self, *arguments, cwd="/", env=None):
        network_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *network_options]
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=cwd, env=env))
        self.callback(process.kill)
        return process


@pytest.fixture
def dask_cluster(tmp_path):
    """A cluster with a scheduler and no workers."""
    pytest.importorskip("distributed")
    with LoopbackCluster() as cluster:
        cluster.start_scheduler(tmp_path / "scheduler.json")
        yield cluster


def test_cluster_run_matches_serial_tables_after_losing_worker(tmp_path, serial_tables, dask_cluster):
    run = SlowRun(tmp_path)
    workers = [dask_cluster.start_worker(), dask_cluster.start_worker()]
    with run.start_process("out", "--scheduler", dask_cluster.address) as process:
        wait_until(lambda: len(set(run.read_call_pids())) == 2 or process.poll() is not None)
        parent_pids = {psutil.Process(pid).ppid() for pid in set(run.read_call_pids())}
        workers[0].kill()
        run.skip_delay_path.touch()
        _, stderr = process.communicate(timeout=200)
    assert process.returncode == 0, stderr
    assert parent_pids == {worker.pid for worker in workers}
    assert read_result_tables(tmp_path / "out") == serial_tables


EXIT_ON_REQUEST_SOURCE = """
import os
import platform
from unittest.mock import MagicMock

def dask_setup(worker):
    worker.handlers[{request!r}] = lambda *args, **kwargs: os._exit(1)
"""


def test_cluster_run_survives_worker_exits_and_selector_crash(tmp_path, dask_cluster):
    workers = [dask_cluster.start_worker()]
    for request in ("run", "plugin-add"):  # the requests that a run sends as it connects
        preload_path = tmp_path / f"exit_on_request_{len(workers)}.py"
        preload_path.write_text(EXIT_ON_REQUEST_SOURCE.format(request=request))
        environment = os.environ | {"DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(preload_path)])}
        workers.append(dask_cluster.start_worker(env=environment))
    with pytest.importorskip("distributed").Client(dask_cluster.address) as client:
        client.wait_for_workers(3, timeout=120)

    def exit_process(X, y):
        os._exit(0)

    results = fuzzysel.compare("iris", [exit_process, "mim"], repeats=1, scheduler=dask_cluster.address)
    assert [failure["component"] for failure in results.record["failures"]] == ["exit_process"]
    assert set(results.summary["selector"]) == {"mim"}
    assert [worker.poll() for worker in workers] == [None, 1, 1]


def test_worker_without_shared_disk_imports_copied_sources(tmp_path):
    cluster = pytest.importorskip("fuzzysel.execution.cluster")
    (tmp_path / "lazy_helper.py").write_text("WEIGHT = 2\n")
    (tmp_path / "remote.py").write_text(
        "lazy import lazy_helper\ndef weigh(x):\n    return lazy_helper.WEIGHT * x\n"
    )
    with open_user_code_scope():
        function, _ = load_reference(f"{tmp_path}/remote.py:weigh")
        plugin = cluster._UserCode()
    for path in tmp_path.glob("*.py"):
        path.unlink()
    plugin.setup(None)
    try:
        assert plugin.get_process().call(function, 3) == 6
    finally:
        plugin.teardown(None)


@pytest.mark.parametrize("name", ["Python", "numpy", "scikit-learn"])
def test_worker_with_other_python_or_library_is_refused(name):
    cluster = pytest.importorskip("fuzzysel.execution.cluster")
    client_versions = cluster.describe_environment() | {name: "0.1"}
    with pytest.raises(RunError, match=rf"has {name} .*\(here: 0\.1\)"):
        cluster._run_cluster_job(client_versions, "workload", "data", None, ())


def test_worker_with_other_fuzzysel_version_is_refused(tmp_path, dask_cluster):
    package_copy = shutil.copytree(
        Path(fuzzysel.__file__).parent,
        tmp_path / "other/fuzzysel",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    version_path = package_copy / "core/version.py"
    version_path.write_text(version_path.read_text().replace(fuzzysel.__version__, "9.9"))
    dask_cluster.start_worker(cwd=package_copy.parent)
    run = SlowRun(tmp_path)
    with run.start_process("out", "--scheduler", dask_cluster.address) as process:
        _, stderr = process.communicate(timeout=200)
    assert process.returncode == 1
    assert "fuzzysel 9.9" in stderr
    assert run.read_call_pids() == []


def test_worker_with_other_python_is_sent_no_bytecode(monkeypatch):
    cluster = pytest.importorskip("fuzzysel.execution.cluster")
    client = MagicMock()
    client.__enter__.return_value = client
    client.__exit__.return_value = False
    client.nthreads.return_value = {"tcp://127.0.0.1:1": 1}
    client.run.return_value = {"tcp://127.0.0.1:1": "3.14.2"}
    monkeypatch.setattr(cluster, "Client", lambda *args, **options: client)
    with pytest.raises(RunError, match=r"has Python 3\.14 "):
        cluster.DaskExecutor("tcp://127.0.0.1:2")
    assert [call.args[0] for call in client.run.call_args_list] == [platform.python_version]
