"""The notebooks: finding them, running one through papermill, and running several so that all stop together."""

import logging
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any

import jupytext
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from ..definitions import find, tagged
from ..errors import ChapterError, InputError, check_choice
from ..paths import NOTEBOOKS

# Progress bars must not land in a page, and figures must. Idle BLAS threads would spin on the other kernel's core.
ENVIRONMENT = {
    "TQDM_DISABLE": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}
KERNEL_OPTIONS = [
    "--IPKernelApp.log_level=CRITICAL",  # or it may log its own shutdown as an error
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",  # imports and compiling make little garbage
]
_processes: dict[threading.Thread, Any] = {}  # each thread's latest kernel
PARTS = {"method": range(1, 6), "paper": range(6, 12), "using": range(12, 14), "beyond": range(14, 100)}


class Chapter:
    def __init__(self, path: Path) -> None:
        self.path, self.name, self.number = path, path.stem, int(path.stem[:2])

    @cached_property
    def title(self) -> str:
        headings = (re.match("# (.*)", cell.source) for cell in self.read().cells if cell.cell_type == "markdown")
        return next((heading[1] for heading in headings if heading), self.name)

    @cached_property
    def parameters(self) -> list[str]:
        cells = [cell for cell in self.read().cells if "parameters" in cell.metadata.get("tags", [])]
        return [parameter.name for cell in cells for parameter in PythonTranslator.inspect(cell)]

    def sources(self) -> list[str]:
        """All the code that it can run: its own, the definitions that it loads, and other files beside it."""
        found, folder = [self.path.read_text("utf-8")], self.path.parent
        for source in found:
            named = re.findall(r"definitions\((\w*)", source)
            paths = [find(int(n), folder) for n in named] if all(map(str.isdigit, named)) else folder.glob("[0-9]*.py")
            found += [text for text in map(tagged, sorted(paths)) if text not in found]
        beside = [path for path in sorted(folder.iterdir()) if not re.fullmatch(r"\d\d_.*\.(py|ipynb)", path.name)]
        return found + [f"{path.name} {path.stat().st_mtime_ns}" for path in beside if path.is_file()]

    def read(self) -> NotebookNode:
        return jupytext.read(self.path)

    def execute(self, **parameters: Any) -> NotebookNode:
        """The executed notebook. Widgets die with the kernel, so their pictures are left in their place."""
        for name in parameters:  # papermill would only warn
            check_choice(f"parameter of {self.name}", name, self.parameters)
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            done = papermill.execute_notebook(
                self.read(), None, parameters, kernel_name="python3", language="python", progress_bar=False,
                kernel_manager_class=_kernel_in(self.path.parent),
                extra_arguments=KERNEL_OPTIONS, shutdown_kernel="immediate",
            )  # fmt: skip
        except papermill.PapermillExecutionError as error:
            source = "\n".join(f"    {line}" for line in error.source.splitlines()[:8])
            raise ChapterError(
                f"{self.path.name} failed in cell [{error.exec_count}]:\n{source}\n{error.ename}: {error.evalue}"
            ) from None
        except DeadKernelError:
            raise ChapterError(f"The kernel died in {self.path.name}, perhaps for want of memory.") from None
        if any(cell.metadata["papermill"]["status"] != "completed" for cell in done.cells):
            raise KeyboardInterrupt
        for output in (output for cell in done.cells for output in cell.get("outputs", [])):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
        return done


def _kernel_in(folder: Path) -> type:
    class Kernel(AsyncKernelManager):
        """Runs this Python, whatever kernels the user has registered."""

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            await super().start_kernel(**options, env=os.environ | ENVIRONMENT | {"BSIM_NOTEBOOKS": str(folder)})
            _processes[threading.current_thread()] = getattr(self.provisioner, "process", None)

    return Kernel


def in_parallel(job: Callable[[Any], None], steps: Sequence[Any], at_once: int) -> None:
    """A failure or Ctrl-C kills the kernels that still run. Waits are short, so that Windows hears Ctrl-C."""
    threads: list[threading.Thread] = []
    pool = ThreadPoolExecutor(at_once, initializer=lambda: threads.append(threading.current_thread()))
    futures = pending = {pool.submit(job, step) for step in steps}
    try:
        while pending:
            done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
            for future in done:
                future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while wait([f for f in futures if not f.cancelled()], 0.1).not_done:  # again, because one may be starting
            for process in filter(None, [_processes.pop(thread, None) for thread in threads]):
                process.kill()


def find_chapters(wanted: Sequence[str] = (), folder: str | Path | None = None) -> list[Chapter]:
    """By number or by part; all of them if none is named."""
    chapters = [
        Chapter(path) for path in sorted(Path(folder or NOTEBOOKS).expanduser().resolve().glob("[0-9][0-9]_*.py"))
    ]
    if not chapters:
        raise InputError(f"{folder} has no chapters: files named like 01_why.py.")
    numbers: set[int] = set()
    for each in wanted:
        check_choice("chapter", each.lstrip("0"), [*(str(chapter.number) for chapter in chapters), *PARTS])
        numbers.update(PARTS.get(each) or [int(each)])
    return [chapter for chapter in chapters if not wanted or chapter.number in numbers]
