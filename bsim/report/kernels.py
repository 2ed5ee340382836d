"""A fresh Jupyter kernel for each chapter, and a way to stop them all.

On Linux the kernels are forked from `template.py`, which has done the slow imports once.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from ..errors import ChapterError

FORK = sys.platform == "linux"
ENVIRONMENT = {
    "TQDM_DISABLE": "1",  # progress bars must not land in a page
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # and figures must
    # Two kernels share the cores, and BLAS's threads spin while they wait.
    "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", str((os.cpu_count() or 1) // 2 or 1)),
    "OPENBLAS_THREAD_TIMEOUT": "4",
}


class Kernels:
    """Use it in a `with` block."""

    def __init__(self) -> None:
        self.started, self.lock = list[Any](), threading.Lock()
        self.template: Any = FORK and subprocess.Popen(
            [sys.executable, "-P", "-Xfrozen_modules=off", Path(__file__).with_name("template.py")],  # -X as in Jupyter
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env=os.environ | ENVIRONMENT, start_new_session=True,
        )  # fmt: skip

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self.template:
            os.killpg(self.template.pid, signal.SIGKILL)  # with whatever a chapter left running
            self.template.communicate()

    def manager(self, variables: dict[str, str]) -> type:
        """For papermill. It runs this Python, whatever kernels the user has registered, with these variables set."""
        kernels = self

        class Provisioner(LocalProvisioner):
            async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
                if kernels.template:
                    self.process = kernels._fork(cmd[cmd.index("-f") :], variables)  # type: ignore[assignment]
                else:
                    await super().launch_kernel(cmd, **options)
                kernels.started.append(self.process)
                return self.connection_info

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                self.provisioner = Provisioner(kernel_spec=self.kernel_spec, parent=self)
                await super().start_kernel(**options, env=os.environ | ENVIRONMENT | variables)

        return Manager

    def in_parallel(self, job: Callable[[Any], None], steps: Sequence[Any], at_once: int) -> None:
        """A failure or Ctrl-C kills the kernels that still run. Waits are short, so that Windows hears Ctrl-C."""
        pool = ThreadPoolExecutor(at_once)
        futures = pending = {pool.submit(job, step) for step in steps}
        try:
            while pending:
                done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            while wait([f for f in futures if not f.cancelled()], 0.1).not_done:  # again, because one may be starting
                for process in self.started:
                    process.kill()

    def _fork(self, arguments: list[str], variables: dict[str, str]) -> "Forked":
        with self.lock, suppress(BrokenPipeError, psutil.NoSuchProcess):
            self.template.stdin.write(json.dumps([arguments, variables]).encode() + b"\n")
            if pid := self.template.stdout.readline():
                return Forked(int(pid))
        raise ChapterError("No kernel could be started. If an import failed, its error is above.")


class Forked:
    """A kernel that is not our child, with what Jupyter needs of a `Popen`."""

    stdin = stdout = stderr = None

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)

    def poll(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            if self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE:
                return None
        return 0

    wait = poll  # Jupyter calls it only once the process has ended

    def send_signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.send_signal(number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
