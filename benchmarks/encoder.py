"""Times the sequence encoder against a padded `nn.TransformerEncoder` with the same losses and a dense table.

python -m benchmarks.encoder [--device cpu|cuda] [--layers 4] [--hidden 256] [--batch CHUNKS] [--steps N]

The paper's size, on an H100: --device cuda --layers 20 --hidden 1024 --batch 1024 --negatives 8192 --peak 989
"""

import argparse
import time
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ubp_dagster.models.encoder import Encoder, encode
from ubp_dagster.models.packing import Layout
from ubp_dagster.models.pretraining import Batches, Objectives
from ubp_dagster.models.runtime import Runtime, has_bfloat16
from ubp_dagster.models.sequences import BINS, CODES, PRICE_BUCKETS, Products, Sequences
from ubp_dagster.models.settings import SequenceSettings
from ubp_dagster.models.training import train

MEDIAN_EVENTS, MEAN_EVENTS = 18, 51  # of the challenge's profiled clients
KIND_SHARES = (0.02, 0.04, 0.02, 0.85, 0.07)  # mostly visits, as there
PRODUCTS, URLS, QUERIES = 200_000, 1_000_000, 100_000
UNTIMED_STEPS = 2


def histories(clients: int) -> Sequences:
    """Log-normal lengths, and a popularity that falls as one over the rank."""
    random = np.random.default_rng(0)
    spread = np.sqrt(2 * np.log(MEAN_EVENTS / MEDIAN_EVENTS))
    lengths = random.lognormal(np.log(MEDIAN_EVENTS), spread, clients).round().clip(min=1).astype(int)
    kind = random.choice(len(KIND_SHARES), lengths.sum(), p=KIND_SHARES)
    seconds = np.cumsum(random.exponential(3600, len(kind)).astype(int))

    def references(chosen: np.ndarray, count: int) -> np.ndarray:
        return np.where(chosen, (count ** random.random(len(kind))).astype(int) - 1, -1)

    def hashes(count: int) -> np.ndarray:
        return random.integers(1, 1 << 62, count)

    prices, names = random.integers(PRICE_BUCKETS, size=PRODUCTS), random.integers(BINS, size=(PRODUCTS, CODES))
    return Sequences(
        offsets=np.cumsum([0, *lengths]),
        kind=kind,
        seconds=seconds,
        product=references(kind < 3, PRODUCTS),
        url=references(kind == 3, URLS),
        query=references(kind == 4, QUERIES),
        products=Products(hashes(PRODUCTS), np.resize(hashes(6800), PRODUCTS), prices, names, np.arange(PRODUCTS)),
        urls=hashes(URLS),
        queries=random.integers(BINS, size=(QUERIES, CODES)),
        cutoff=int(seconds[-1]) + 1,
    )


class Padded(nn.Module):
    """Pads every chunk to the longest of its batch."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        layer = nn.TransformerEncoderLayer(
            hidden, settings.heads, 4 * hidden, settings.dropout, "gelu", batch_first=True, norm_first=True
        )
        layer.self_attn.dropout, layer.dropout = settings.attention_dropout, nn.Identity()  # ours drops out no more
        self.layers = nn.TransformerEncoder(layer, settings.layers, nn.LayerNorm(hidden), enable_nested_tensor=False)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        position = torch.cat([torch.arange(length, device=x.device).repeat(chunks) for chunks, length in layout.shapes])
        position = position[layout.real]
        chunk = (position == 0).cumsum(0) - 1
        chunks, length = sum(chunks for chunks, _ in layout.shapes), max(length for _, length in layout.shapes)
        padded = x.new_zeros(chunks, length, x.shape[1]).index_put((chunk, position), x)
        mask = nn.Transformer.generate_square_subsequent_mask(length, x.device)
        return self.layers(padded, mask, is_causal=True)[chunk, position]


def plain(settings: SequenceSettings) -> Encoder:
    """It shares the inputs, the losses and the loop, so only the padding and the table differ."""
    encoder = Encoder(settings)
    encoder.transformer = Padded(settings)  # type: ignore[assignment]
    encoder.content.unified.sparse = False
    return encoder


def now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def product_peak(device: str) -> float:
    """FLOP/s of the fastest of ten large square products, in the precision that training uses."""
    side = 8192 if device == "cuda" else 1536
    square = torch.randn(side, side, device=device, dtype=torch.bfloat16 if has_bfloat16(device) else torch.float32)
    times = [now(device)]
    for _ in range(10):
        square @ square
        times.append(now(device))
    return 2 * side**3 / min(stop - start for start, stop in pairwise(times))


def forward_flop(settings: SequenceSettings, lengths: np.ndarray) -> float:
    """The transformer's products on real tokens, with causal attention as half a square. Losses don't count."""
    return float(settings.layers * np.sum(24 * settings.hidden**2 * lengths + 2 * settings.hidden * lengths**2))


def training(encoder: Encoder, sequences: Sequences, device: str) -> tuple[np.ndarray, float]:
    """The lengths of the chunks that it trained on, and the seconds taken."""
    settings, runtime, times = encoder.settings, Runtime(device=device, quiet=True), []
    batches = Batches(sequences, settings, runtime)
    train(Objectives(encoder), batches, settings, runtime, after_step=lambda _: times.append(now(device)))
    rows = np.concatenate([batches.rows(step) for step in range(UNTIMED_STEPS, settings.steps)])
    return batches.lengths[rows], times[-1] - times[UNTIMED_STEPS - 1]


def inference(encoder: Encoder, sequences: Sequences, device: str) -> tuple[np.ndarray, float]:
    settings = encoder.settings
    encode(encoder, sequences.keep(sequences.client < settings.batch))
    timed, start = sequences.keep(sequences.client < settings.batch * settings.steps), now(device)
    encode(encoder, timed)
    return timed.chunks(settings.chunk, most=1)[1], now(device) - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--hidden", type=int, default=256)
    parser.add_argument("--batch", type=int, default=96, help="chunks per step")
    parser.add_argument("--negatives", type=int, default=256)
    parser.add_argument("--dropout", type=float, help="by default 0.1 on a GPU and 0 on a CPU, as at --size auto")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--compile", action="store_true", help="our layers, as `--set sequence.compile=true` does")
    parser.add_argument("--peak", type=float, help="TFLOP/s from the data sheet; by default it is measured")
    options = parser.parse_args()
    device = options.device
    dropout = 0.1 * (device == "cuda") if options.dropout is None else options.dropout
    settings = SequenceSettings(
        steps=UNTIMED_STEPS + options.steps, batch=options.batch, layers=options.layers, hidden=options.hidden,
        negatives=options.negatives, dropout=dropout, attention_dropout=dropout,
    )  # fmt: skip
    sequences = histories(max(20_000, settings.batch * settings.steps))
    peak = 1e12 * options.peak if options.peak else product_peak(device)
    rates = {}
    for build in (Encoder, plain):
        encoder = build(settings)
        if options.compile and build is Encoder:
            encoder.transformer.compile_layers()
        for work, passes in ((training, 3), (inference, 1)):  # the backward pass costs two forward ones
            lengths, seconds = work(encoder, sequences, device)
            rates[work, build] = lengths.sum() / seconds, passes * forward_flop(settings, lengths) / seconds / peak
    machine = torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{settings.layers} x {settings.hidden} on {machine}; matrix-product peak {peak / 1e9:,.0f} GFLOP/s")
    print("| work | real tokens/s | padded | ratio | share of peak |\n|---|---|---|---|---|")
    for work in (training, inference):
        (ours, share), (padded, _) = rates[work, Encoder], rates[work, plain]
        print(f"| {work.__name__} | {ours:,.0f} | {padded:,.0f} | {ours / padded:.1f} | {share:.0%} |")


if __name__ == "__main__":
    main()
