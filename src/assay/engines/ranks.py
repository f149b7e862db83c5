"""Collects one value from every rank of `torch.distributed`."""

from typing import Any, TypeVar

Value = TypeVar("Value")


def from_all_ranks(value: Value, group: Any = None) -> list[Value]:
    """In the order of the ranks. A process that is no part of a group is its own only rank."""
    from torch import distributed

    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size(group)
    distributed.all_gather_object(values, value, group)
    return values
