"""Tasks on Dask distributed, which schedules them and reruns those of a worker that dies."""

import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from typing import TypeVar, cast

from distributed import Client, WorkerPlugin, get_worker

from ..core.errors import InputError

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
        client.register_plugin(Delivery(job), name=name)
        cleanup.callback(client.unregister_worker_plugin, name)
        # The priorities keep the tasks in order, so that a worker prepares each fold once.
        futures = [
            client.submit(_run_delivered, name, task, key=f"{name}-{number}", priority=-number)
            for number, task in enumerate(tasks)
        ]
        cleanup.callback(client.cancel, futures)
        for future in futures:
            yield cast("Outcome", future.result())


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
