"""A script that `Kernels` runs. For each line of arguments that it reads, it forks a kernel and prints its pid."""

import gc
import json
import os
import signal
import sys

if __name__ == "__main__":
    gc.disable()  # imports make little garbage
    import ipykernel.debugger
    import ipykernel.kernelapp
    import numba

    import bsim.notebook  # noqa: F401

    numba.njit(lambda: 0)()  # numba sets itself up at its first use
    gc.freeze()
    gc.enable()

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no ended kernel lingers
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # a chapter's prints must not pass for a pid
        ipykernel.kernelapp.IPKernelApp.launch_instance(json.loads(line))
        os._exit(0)
    os.killpg(0, signal.SIGKILL)  # the report is gone, and its kernels go too
