"""Fits and applies any block by its name."""

from importlib import import_module

import numpy as np

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.state import State

LEFT_OUT = "left_out"


def fit(name: str, fitting: Fitting) -> State:
    block = BLOCKS[name]
    try:
        if not any(kind in fitting.history.past.counts for kind in block.needs):
            raise LeftOut(f"the history has no {' or '.join(block.needs)} events")
        state: State = import_module(block.module).fit(fitting)
    except LeftOut as reason:
        return {LEFT_OUT: str(reason)}
    return state


def embedder(name: str, state: State, device: str = "cpu") -> Embed:
    if LEFT_OUT in state:
        return lambda history: Embedded(np.empty((history.clients, 0), np.float32))
    embed: Embed = import_module(BLOCKS[name].module).embedder(state, device)
    return embed
