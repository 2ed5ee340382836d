"""Tasks on Dask distributed, which schedules them and reruns those of a worker that dies."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from distributed import Client, WorkerPlugin, get_worker

from ..errors import InputError


class Delivery(WorkerPlugin):
    """Carries the job and its ratings. A plugin reaches each worker once, one that joins later too."""

    def __init__(self, job: Callable[[Any], Any]) -> None:
        self.job = job


def on_cluster(job: Callable[[Any], Any], tasks: Sequence[Any], client: Any) -> Any:
    name = f"bsim-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(Client(client, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {client}: {error}") from None
        if not hasattr(client, "submit"):
            raise InputError(f"client must be a Dask client or a scheduler's address, not {client!r}.")
        client.register_plugin(Delivery(job), name=name)
        stack.callback(client.unregister_worker_plugin, name)
        # In order, so that a worker prepares each fold once.
        futures = [
            client.submit(_run_delivered, name, task, key=f"{name}-{number}", priority=-number)
            for number, task in enumerate(tasks)
        ]
        stack.callback(client.cancel, futures)
        for future in futures:
            yield future.result()


def _run_delivered(name: str, task: Any) -> Any:
    delivery: Any = get_worker().plugins[name]
    return delivery.job(task)
