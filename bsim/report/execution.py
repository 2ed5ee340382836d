"""Running chapters through papermill, several at a time, each in a kernel of its own."""

import logging
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from ..core.checks import check_choice
from ..core.errors import ChapterError
from ..notebook.cells import FOLDER_VARIABLE
from .chapters import Chapter

Job = TypeVar("Job")

KERNEL_OPTIONS = [
    "--IPKernelApp.log_level=CRITICAL",  # or it may log its own shutdown as an error
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",  # imports make no garbage
]
ENVIRONMENT = {
    "TQDM_DISABLE": "1",  # progress bars must not land in a page
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # and figures must
    "OPENBLAS_THREAD_TIMEOUT": "4",  # two kernels share the cores, so idle threads must not spin
}


class Kernels:
    """Starts kernels of this very Python, with some more environment `variables`."""

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self._environment = {**os.environ, **ENVIRONMENT, **(variables or {})}
        self._processes: list[Any] = []

    def execute(self, chapter: Chapter, parameters: Mapping[str, Any]) -> NotebookNode:
        """Return a chapter as an executed notebook."""
        for name in parameters:  # papermill would only warn
            check_choice(f"parameter of {chapter.name}", name, chapter.parameters)
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            notebook = papermill.execute_notebook(
                chapter.read(),
                None,
                dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                kernel_manager_class=self._manager_for(chapter),
                extra_arguments=KERNEL_OPTIONS,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            source = textwrap.indent("\n".join(error.source.splitlines()[:8]), "    ")
            raise ChapterError(
                f"{chapter.path.name} failed in cell [{error.exec_count}]:\n{source}\n"
                f"{error.ename}: {error.evalue}"
            ) from None
        except DeadKernelError:
            raise ChapterError(
                f"The kernel died in {chapter.path.name}, perhaps for want of memory."
            ) from None
        if any(cell.metadata["papermill"]["status"] != "completed" for cell in notebook.cells):
            raise KeyboardInterrupt  # papermill swallows it
        return notebook

    def in_parallel(self, run: Callable[[Job], None], jobs: Sequence[Job], at_once: int) -> None:
        """Run jobs on threads. A failure or Ctrl-C kills the kernels that still work."""
        pool = ThreadPoolExecutor(at_once)
        futures = [pool.submit(run, job) for job in jobs]
        pending = set(futures)
        try:
            while pending:  # on Windows, Ctrl-C cannot end an endless wait
                done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            started = [future for future in futures if not future.cancelled()]
            while wait(started, 0.1).not_done:  # again and again, since one may be starting
                for process in self._processes:
                    process.kill()

    def _manager_for(self, chapter: Chapter) -> type:
        environment = self._environment | {FOLDER_VARIABLE: str(chapter.path.parent)}
        processes = self._processes

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # not a user's kernel
                await super().start_kernel(**options, env=environment)
                processes.append(self.provisioner.process)  # type: ignore[union-attr]

        return Manager
