from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import torch
from torch import nn

from tests.models.histories import SMALL, histories, timed
from ubp_dagster.models.encoder import INFERENCE_TOKENS, Encoder, Transformer, encode
from ubp_dagster.models.packing import pack
from ubp_dagster.models.settings import Scale, SequenceSettings


def states(encoder, sequences, starts, lengths):
    return encoder(pack(sequences, np.array(starts), np.array(lengths)).tokens)[0]


def test_a_position_ignores_later_events():
    encoder, sequences, other = Encoder(SMALL), histories([12]), histories([12], seed=1)
    for kept in (1, 5, 11):
        ending = {
            name: np.concatenate([getattr(sequences, name)[:kept], getattr(other, name)[kept:]])
            for name in ("kind", "product", "url", "query")
        }
        changed = replace(sequences, **ending, seconds=sequences.seconds + 9999 * (np.arange(12) >= kept))
        before, after = (states(encoder, history, [0], [12]) for history in (sequences, changed))
        torch.testing.assert_close(after[:kept], before[:kept])
        assert (after[kept:] - before[kept:]).abs().amax(1).min() > 1e-2


def test_a_client_ignores_those_packed_beside_it():
    encoder, sequences = Encoder(SMALL), histories()
    starts, lengths = sequences.chunks(SMALL.chunk)
    alone = [states(encoder, sequences, [start], [length]) for start, length in zip(starts, lengths, strict=True)]
    torch.testing.assert_close(states(encoder, sequences, starts, lengths), torch.cat(alone))


@pytest.mark.slow
def test_compiled_layers_give_the_same_states_and_gradients():
    encoder, sequences, found = Encoder(SMALL), histories(), []
    for _ in ("eager", "compiled"):
        hidden = states(encoder, sequences, *sequences.chunks(SMALL.chunk))
        found.append((hidden, torch.autograd.grad(hidden[:, 0].sum(), list(encoder.transformer.parameters()))))
        encoder.transformer.compile_layers()
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)


def test_a_layer_is_torchs_own_causal_layer():
    settings, sequences = replace(SMALL, hidden=128, layers=1), histories([5, 7, 2])
    ours = Transformer(settings).layers[0]
    theirs = nn.TransformerEncoderLayer(128, 2, 512, 0.0, "gelu", norm_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.out, ours.mlp[0], ours.mlp[2]
    x = torch.randn(14, 128)
    expected = [theirs(part, nn.Transformer.generate_square_subsequent_mask(len(part))) for part in x.split([5, 7, 2])]
    torch.testing.assert_close(ours(x, pack(sequences, *sequences.chunks(16)).tokens.layout), torch.cat(expected))


def test_the_published_embedding_is_the_last_state_of_the_latest_chunk():
    encoder, sequences = Encoder(SMALL).eval(), histories([21, 0, 3])
    with torch.no_grad():
        expected = [states(encoder, sequences, [5], [16])[-1], states(encoder, sequences, [21], [3])[-1]]
    vectors = encode(encoder, sequences)
    np.testing.assert_allclose(vectors[[0, 2]], torch.stack(expected), atol=1e-5)
    assert np.isnan(vectors[1]).all()


def test_recent_pooling_halves_an_events_weight_after_60_days():
    encoder, day = Encoder(replace(SMALL, pooling="recent")).eval(), 86_400
    sequences = replace(timed([19 * day, 139 * day, 199 * day]), cutoff=200 * day)
    with torch.no_grad():
        expected = torch.tensor([0.25, 0.5, 1]) @ (states(encoder, sequences, [0], [3]) + 1) / (1.75 * 16) ** 0.5
    np.testing.assert_allclose(encode(encoder, sequences)[0], expected, atol=1e-5)


def test_mean_pooling_spans_the_latest_chunks_in_any_batches(monkeypatch):
    monkeypatch.setitem(INFERENCE_TOKENS, "cpu", 8)
    encoder, sequences = Encoder(replace(SMALL, pooling="mean", pooled_chunks=2)).eval(), histories([37, 19])
    with torch.no_grad():
        expected = [states(encoder, sequences, [5, 21], [16, 16]), states(encoder, sequences, [37, 40], [3, 16])]
    np.testing.assert_allclose(encode(encoder, sequences), [own.mean(0).numpy() for own in expected], atol=1e-5)


def test_context_features_are_the_calendar_and_both_elapsed_times():
    monday = int(datetime(2024, 1, 1, 9, 30, tzinfo=UTC).timestamp())
    sequences = timed([monday, monday + 7200, monday + 6 * 86_400], [monday + 86_400])
    tokens = pack(sequences, *sequences.chunks(16)).tokens
    assert tokens.weekday.tolist() == [0, 0, 6, 1]
    assert tokens.hour.tolist() == [9, 11, 9, 9]
    assert tokens.position.tolist() == [0, 1, 2, 0]
    np.testing.assert_allclose(tokens.elapsed, np.log1p([[0, 0], [2, 1 / 12], [142, 6], [0, 0]]), rtol=1e-6)


def test_chunks_cover_each_history_from_its_end():
    starts, lengths = histories([10, 0, 4]).chunks(4)
    assert (starts.tolist(), lengths.tolist()) == ([6, 2, 0, 10], [4, 4, 2, 4])


def test_masking_drops_its_share_and_empties_no_history():
    masked = histories([4000, *[1] * 50]).masked(0.3, np.random.default_rng(0))
    assert masked.offsets[1] == pytest.approx(2800, abs=100)
    assert (np.diff(masked.offsets)[1:] == 1).all()


@pytest.mark.parametrize(
    ("layers", "hidden", "millions"), [(20, 1024, 252), (10, 1024, 126), (6, 512, 19), (4, 256, 3)]
)
def test_the_parameter_counts_of_table_3(layers, hidden, millions):
    settings = SequenceSettings(layers=layers, hidden=hidden)
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in Transformer(settings).parameters())
    assert round(count / 1e6) == millions
    assert settings.transformer_parameters == count


@pytest.mark.parametrize("tokens_per_chunk", [2.5, 18, 70, 250])
def test_at_the_challenges_size_auto_trains_2_by_128_on_10_million_tokens(tokens_per_chunk):
    events = 14_000_000  # what is left of the sample that a CPU trains on
    settings = SequenceSettings().sized(Scale("auto", events, int(events / tokens_per_chunk)))
    assert settings.layers >= 2 and settings.hidden >= 128
    assert settings.steps * settings.batch * tokens_per_chunk >= 10_000_000
