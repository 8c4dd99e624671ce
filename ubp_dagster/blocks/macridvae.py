"""MacridVAE over the items, pages and queries that a client met (feature 06 of the second paper)."""

from dataclasses import asdict

import torch

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models import macridvae
from ubp_dagster.models.settings import MacridSettings
from ubp_dagster.models.training import restore, weights
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    sequences = sequences_of(fitting.training_history())
    settings, things = fitting.settings(MacridSettings(), sequences.clients), sequences.things()
    vocabulary = sequences.commonest(things, settings.vocabulary)
    torch.manual_seed(fitting.runtime.seed)
    model = macridvae.MacridVae(len(vocabulary), settings)
    macridvae.fit(model, sequences.counts(things, vocabulary), fitting.runtime)
    return {"settings": asdict(settings), "vocabulary": vocabulary, "weights": weights(model)}


def embedder(state: State, device: str) -> Embed:
    model = macridvae.MacridVae(len(state["vocabulary"]), MacridSettings(**state["settings"]))
    restore(model, state["weights"], device)

    def embed(history: History) -> Embedded:
        sequences = sequences_of(history)
        return Embedded(macridvae.embed(model, sequences.counts(sequences.things(), state["vocabulary"])))

    return embed
