"""A script that `Kernels` runs. For each line that it reads, it forks a kernel and prints its pid."""

import gc
import json
import os
import signal
import sys
import warnings
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[2]))  # for a bsim that is not installed
    gc.disable()  # imports make little garbage
    import ipykernel.kernelapp
    import numba

    import bsim.notebook  # noqa: F401

    numba.njit(lambda: 0)()  # numba sets itself up at its first use
    gc.freeze()
    gc.enable()

    # The only other threads are those of BLAS and of Arrow's allocator, which both prepare for a fork.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no ended kernel lingers
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # a chapter's prints must not pass for a pid
        arguments, variables = json.loads(line)
        os.environ.update(variables)
        ipykernel.kernelapp.IPKernelApp.launch_instance(arguments)
        os._exit(0)
    os.killpg(os.getpid(), signal.SIGKILL)  # the report is gone, and its kernels go too
