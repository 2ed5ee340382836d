"""The chapters' kernels: whose Python they run, and running several at once so that all stop together."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

# Progress bars must not land in a page, and figures must.
ENVIRONMENT = {"TQDM_DISABLE": "1", "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
_processes: dict[threading.Thread, Any] = {}  # each thread's latest kernel


class Kernel(AsyncKernelManager):
    """Runs this Python, whatever kernels the user has registered."""

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        await super().start_kernel(**options, env=os.environ | ENVIRONMENT)
        _processes[threading.current_thread()] = getattr(self.provisioner, "process", None)


def in_lanes(job: Callable[[Any], Any], lanes: Sequence[Sequence[Any]], at_once: int) -> Iterator[tuple[Any, Any]]:
    """(step, job(step)), with a lane's steps in order. A failure or Ctrl-C kills the kernels that still run."""
    stopped, threads = threading.Event(), []

    def run(lane: Sequence[Any]) -> list[tuple[Any, Any]]:
        return [(step, job(step)) for step in lane if not stopped.is_set()]

    pool = ThreadPoolExecutor(at_once, initializer=lambda: threads.append(threading.current_thread()))
    futures = [pool.submit(run, lane) for lane in lanes]
    try:
        for future in as_completed(futures):
            yield from future.result()
    finally:
        stopped.set()
        while wait(futures, timeout=0.1).not_done:  # again and again, because one may be starting
            for thread in threads:
                if process := _processes.pop(thread, None):
                    process.kill()
        pool.shutdown()
