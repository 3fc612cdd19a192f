"""Helpers that run the command line in a subprocess."""

import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "fuzzysel"]
TIMEOUT_SECONDS = 300


def run_cli(*arguments, **kwargs):
    """Run `fuzzysel` with `arguments`, and return the completed process. `kwargs` go to `subprocess.run`."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **kwargs)


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.05)


def read_result_tables(output_directory):
    """Read the CSV files that must not depend on the executor, which are all but the timings."""
    paths = [path for path in output_directory.glob("*.csv") if path.name != "timings.csv"]
    return {path.name: path.read_bytes() for path in paths}


class SlowRun:
    """A comparison with a user's slow selector, which logs the process id of each call."""

    SOURCE = """
import os, time
import sibling_module
from fuzzysel.selectors import Selector

class Slow(Selector):
    power: float = 1.0

    def score_features(self, data):
        with open({log_path!r}, "a") as log:
            print(os.getpid(), file=log)
        time.sleep(0 if os.path.exists({skip_delay_path!r}) else 0.1)
        return sibling_module.compute_std(data.X) ** self.power
"""

    def __init__(self, directory):
        self.directory = directory
        self.log_path = directory / "log"
        self.skip_delay_path = directory / "skip-delay"
        self.log_path.touch()
        source = self.SOURCE.format(log_path=str(self.log_path), skip_delay_path=str(self.skip_delay_path))
        (directory / "code").mkdir()
        (directory / "code/slow.py").write_text(source)
        (directory / "code/sibling_module.py").write_text("def compute_std(X):\n    return X.std(axis=0)\n")

    def start_process(self, output_name, *options):
        selectors = (
            f"{self.directory}/code/slow.py:Slow[power=2],jmi,random,sklearn.feature_selection:f_classif"
        )
        command = [*COMMAND, "compare", "--datasets", "wine", "--selectors", selectors]
        command += ["--repeats", "15", "--sizes", "2", "--out", str(self.directory / output_name), *options]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def run_to_completion(self, output_name, *options):
        """Run without the selector's delay, and return the result tables."""
        self.skip_delay_path.touch()
        with self.start_process(output_name, *options) as process:
            _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        assert process.returncode == 0, stderr
        return read_result_tables(self.directory / output_name)

    def read_call_pids(self):
        return [int(line) for line in self.log_path.read_text().split()]
