"""Runs shards on a `dask.distributed` cluster, which does the scheduling and redoes a lost worker's share."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from assay.core.errors import InputError
from assay.core.threads import spans

Shard = TypeVar("Shard")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10
_MOST_TASKS = 2000


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """The caller's own client, or one for a scheduler's address that is closed afterwards."""
    if not isinstance(client, str):
        yield client
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("a scheduler needs Dask; install assay with its dask extra") from None
    try:
        own = Client(client, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {client}: {error}") from None
    with own:
        yield own


def _each(work: Callable[[Shard], Outcome], shards: Sequence[Shard]) -> list[Outcome]:
    return [work(shard) for shard in shards]


def map_on_cluster(
    work: Callable[[Shard], Outcome], shards: Sequence[Shard], client: Any
) -> Iterator[Outcome]:
    """The outcomes in order. Small shards share a task, since a task costs the scheduler a millisecond."""
    bundles = [list(shards[span]) for span in spans(len(shards), 1 + len(shards) // _MOST_TASKS)]
    with connected(client) as cluster:
        # Wrapped, so that Dask does not look for keys and tasks inside the shards.
        pending = deque(cluster.submit(partial(_each, work, bundle), pure=False) for bundle in bundles)
        try:
            while pending:
                yield from pending.popleft().result()
        finally:
            cluster.cancel(list(pending))
