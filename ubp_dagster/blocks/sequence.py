"""The sequential encoder (section 2.1 of the first paper)."""

from dataclasses import asdict

import numpy as np

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models.encoder import Encoder, encode
from ubp_dagster.models.pretraining import pretrain
from ubp_dagster.models.settings import SequenceSettings
from ubp_dagster.models.training import restore, weights
from ubp_dagster.state import State

BOT_CHUNKS = 32  # one client counts for no more than this when the model is sized


def fit(fitting: Fitting) -> State:
    sequences = sequences_of(fitting.training_history(events=200_000_000 if fitting.runtime.gpu else 16_000_000))
    _, lengths = sequences.chunks(SequenceSettings.chunk, BOT_CHUNKS)
    if lengths.max(initial=0) < 2:
        raise LeftOut("no client has two events")
    settings = fitting.settings(SequenceSettings(), int(lengths[lengths > 1].sum()), int(np.sum(lengths > 1)))
    return {"settings": asdict(settings), "weights": weights(pretrain(sequences, settings, fitting.runtime))}


def load_encoder(state: State, device: str = "cpu") -> Encoder:
    encoder = Encoder(SequenceSettings(**state["settings"]))
    restore(encoder, state["weights"], device)
    return encoder


def embedder(state: State, device: str) -> Embed:
    encoder = load_encoder(state, device)
    return lambda history: Embedded(encode(encoder, sequences_of(history)))
