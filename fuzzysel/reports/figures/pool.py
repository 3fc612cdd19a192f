"""Rendering charts on the idle cores, while this process builds the rest of the report."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from threading import Condition

from fuzzysel.reports.figures import canvas
from fuzzysel.reports.figures.chart import Chart
lazy from fuzzysel.core.worker_process import WorkerProcess

_CHARTS_PER_WORKER = 8  # fewer take less time than a worker's imports
_MAX_WORKERS = 7  # more would wait for this process to build their charts


class ChartPool(ExitStack):
    """A queue of charts, which this process and up to ``n_jobs - 1`` workers render.

    A worker starts only when the queue is long, and gets no chart until its imports are done, so it never delays a
    small report. A chart that fails in a worker is rendered here. Leaving the `with` block stops the workers.

    Parameters
    ----------
    n_jobs : int
        The number of cores to use.
    """

    def __init__(self, n_jobs: int) -> None:
        super().__init__()
        self._max_workers = min(n_jobs - 1, _MAX_WORKERS)
        self._n_workers = 0
        self._n_unfinished = 0
        self._is_closed = False
        self._queued_charts: deque[Chart] = deque()
        self._rendered_charts: deque[tuple[Chart, dict[str, bytes]]] = deque()
        self._condition = Condition()  # guards both queues
        self.callback(self._close_queue)

    def submit_chart(self, chart: Chart) -> None:
        """Add `chart` to the queue."""
        self._n_unfinished += 1
        self._enqueue_chart(chart)
        is_queue_long = len(self._queued_charts) >= _CHARTS_PER_WORKER * (self._n_workers + 1)
        if is_queue_long and self._n_workers < self._max_workers:
            self._start_worker()

    def iter_rendered_charts(self) -> Iterator[tuple[Chart, dict[str, bytes]]]:
        """Yield each submitted chart with its files by suffix, in order of completion."""
        while self._n_unfinished:
            self._n_unfinished -= 1
            with self._condition:
                self._condition.wait_for(lambda: self._rendered_charts or self._queued_charts)
                if self._rendered_charts:
                    chart, files = self._rendered_charts.popleft()
                else:
                    chart = self._queued_charts.pop()
                    files = {}
            yield chart, files or canvas.render_chart(chart)

    def _enqueue_chart(self, chart: Chart) -> None:
        with self._condition:
            self._queued_charts.append(chart)
            self._condition.notify_all()

    def _close_queue(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _start_worker(self) -> None:
        process = WorkerProcess()
        thread = ThreadPoolExecutor(1)
        self.callback(thread.shutdown, wait=False)
        self.callback(process.stop)
        thread.submit(self._run_worker_loop, process)
        self._n_workers += 1

    def _run_worker_loop(self, process: WorkerProcess) -> None:
        """Render queued charts in `process`, until the pool closes or a call fails."""
        process.call(_import_canvas)
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._is_closed or self._queued_charts)
                if self._is_closed:
                    return
                chart = self._queued_charts.popleft()
            try:
                files = process.call(canvas.render_chart, chart)
            except BaseException:
                self._enqueue_chart(chart)  # this process renders it, and raises any error of its own
                raise
            with self._condition:
                self._rendered_charts.append((chart, files))
                self._condition.notify_all()


def _import_canvas() -> None:
    import_module(canvas.__name__)
