"""Tasks on Dask distributed, which schedules them and reruns those of a worker that dies."""

import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import TypeVar, cast

from distributed import Client, WorkerPlugin, get_worker

from ..core import VERSION
from ..core.checks import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class Delivery(WorkerPlugin):
    """Carries a job and its ratings. A plugin reaches each worker once, even a late one."""

    def __init__(self, job: Callable) -> None:
        self.job = job


def on_cluster(
    job: Callable[[Task], Outcome], tasks: Sequence[Task], given: object
) -> Generator[Outcome, None, None]:
    """Yield job(task) for each task, from a client or from the scheduler at an address."""
    name = f"bsim-{uuid.uuid4().hex}"
    with ExitStack() as cleanup:
        client = _client(given, cleanup)
        _check_workers(client)
        # The scheduler keeps a plugin even if sending it fails, and it would kill later workers.
        cleanup.callback(_withdraw, client, name)
        client.register_plugin(Delivery(job), name=name)
        # The priorities keep the tasks in order, so that a worker prepares each fold once.
        futures = [
            client.submit(_run_delivered, name, task, key=f"{name}-{number}", priority=-number)
            for number, task in enumerate(tasks)
        ]
        cleanup.callback(client.cancel, futures)
        for future in futures:
            yield cast("Outcome", future.result())


def _check_workers(client: Client) -> None:
    def installed() -> str:  # a local function travels as code, and so runs without bsim too
        try:
            import bsim
        except ImportError:
            return "not installed"
        return bsim.__version__

    for worker, version in client.run(installed).items():
        if version != VERSION:
            raise InputError(
                f"bsim is {VERSION} here, and {version} on the worker {worker}. "
                "Install the same on every worker."
            )


def _withdraw(client: Client, name: str) -> None:
    with suppress(Exception):  # a worker that never got the plugin cannot remove it
        client.unregister_worker_plugin(name)


def _client(given: object, cleanup: ExitStack) -> Client:
    if hasattr(given, "submit"):
        return cast(Client, given)
    if not isinstance(given, str):
        raise InputError(f"client must be a Dask client or a scheduler's address, not {given!r}.")
    try:
        return cleanup.enter_context(Client(given, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {given}: {error}") from None


def _run_delivered(name: str, task: object) -> object:
    return cast(Delivery, get_worker().plugins[name]).job(task)
