"""Recency, frequency and money (feature 09 of the second paper). Also the baseline of every score."""

import zlib

import numpy as np

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.tables import features, side_by_side
from ubp_dagster.models.fusion import LOG_SHIFT, signed_log
from ubp_dagster.models.settings import RfmSettings
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    history = fitting.history.sample(2_000_000)
    first = history.past.db.sql("select min(ts)::date from past").fetchall()[0][0]
    state = {"never": (history.past.cutoff - first).days, "client_id": fitting.settings(RfmSettings()).client_id}
    return state | {"norm": 1.1 * float(np.sqrt(_squared_norms(_measures(history, state)).max()))}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        measures = _measures(history, state)
        # After the fusion's logarithm every row has one length, so normalizing it loses nothing.
        rest = np.sqrt(np.maximum(state["norm"] ** 2 - _squared_norms(measures), LOG_SHIFT**2))
        counterweight = np.expm1(np.minimum(rest - LOG_SHIFT, 80))[:, None].astype(np.float32)
        return side_by_side(measures, Embedded(counterweight, {"counterweight": "Makes the row's length constant"}))

    return embed


def _measures(history: History, state: State) -> Embedded:
    measures = features(history, "features/rfm.sql", never=int(state["never"]))
    if not state["client_id"]:
        return measures
    ids = history.ids if history.ids.dtype.kind == "i" else [zlib.crc32(text.encode()) for text in history.ids]
    return side_by_side(measures, Embedded(np.array(ids, np.float32)[:, None], {"client_number": "The client's id"}))


def _squared_norms(measures: Embedded) -> np.ndarray:
    return np.square(signed_log(measures.values).astype(np.float64) + LOG_SHIFT).sum(1)
