"""What a block is.

A block's module has two functions. `fit(fitting)` returns the state to save. `embedder(state, device)`
returns a function from any history to one row per client, which depends on that client's events alone.
NaN in a row means "unknown for this client", and is imputed when blocks are fused.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ubp_dagster.blocks.history import History
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import Scale, Settings, Size
from ubp_dagster.state import State

Chosen = TypeVar("Chosen", bound=Settings)
TRAINING_EVENTS = 12_000_000  # unless the size is `paper`, a larger history is sampled by client


class Embedded(NamedTuple):
    values: np.ndarray  # (clients, width), float32
    columns: Mapping[str, str] = MappingProxyType({})  # name -> description, for statistics


Embed = Callable[[History], Embedded]


class LeftOut(Exception):
    """The history can't support this block, for the reason given. The profile goes on without it."""


@dataclass(frozen=True)
class Fitting:
    history: History
    runtime: Runtime = field(default_factory=Runtime)
    size: Size = "auto"
    horizon: int = 14
    overrides: Mapping[str, Any] = field(default_factory=dict)
    early: History | None = None  # one horizon before, for a block that names early inputs
    states: Mapping[str, State] = field(default_factory=dict)  # of the blocks that it names
    tables: Mapping[str, np.ndarray] = field(default_factory=dict)  # their rows for the clients of `early`

    def settings(self, published: Chosen, examples: int = 1, clients: int = 1) -> Chosen:
        scale = Scale(self.size, max(examples, 1), max(clients, 1), self.runtime.gpu)
        return replace(published.sized(scale), **self.overrides)

    def training_history(self, events: int = TRAINING_EVENTS) -> History:
        return self.history.with_others() if self.size == "paper" else self.history.sample(events)
