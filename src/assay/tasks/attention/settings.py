"""The options of the attention diagnostics, declared and checked once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from assay.core.errors import InputError
from assay.core.lists import figure_names


@dataclass(frozen=True, kw_only=True)
class AttentionSettings:
    causal: bool = False
    """A query sees no later key."""
    window: int | Sequence[int | None] | None = None
    """A query sees only keys fewer than this many tokens away. One number, or one for each layer."""
    scale: float | None = None
    """The factor on q·k. The default is one over the square root of a head's size."""
    softcap: float | None = None
    """Logits become softcap x tanh(logit / softcap), before the bias."""
    metrics: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.window, Sequence):
            object.__setattr__(self, "window", tuple(self.window))
        for window in self.window if isinstance(self.window, Sequence) else [self.window]:
            if window is not None and not (isinstance(window, Integral) and window > 0):
                raise InputError(f"window is {window!r}; give a whole number of tokens, 1 or more")
        for name, value in (("scale", self.scale), ("softcap", self.softcap)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}; give a number above 0")
        if self.metrics is not None:
            object.__setattr__(self, "metrics", figure_names(self.metrics))

    def windows(self, layers: int) -> Sequence[int | None]:
        windows = self.window if isinstance(self.window, Sequence) else [self.window] * layers
        if len(windows) != layers:
            raise InputError(
                f"window has {len(windows):,} entries; give one, or one for each of {layers:,} layers"
            )
        return windows

    @property
    def wants_ranks(self) -> bool:
        return self.metrics is None or any(name.startswith("rank") for name in self.metrics)
