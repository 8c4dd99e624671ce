"""Each model's settings. The defaults are the published ones; `sized` adapts them to the data and the device.

Nothing here imports torch, so a config is checked and a run is planned without it.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Literal, Self

Size = Literal["tiny", "auto", "paper"]
Form = Literal["statistics", "counts", "learned", "scores"]
MOST_COLUMNS = 2048  # of a profile
SHARD_EVENTS = 5_000_000  # of the clients who are embedded together


@dataclass(frozen=True)
class Scale:
    """What sizing may depend on. The clock is not among it: results would differ from run to run."""

    size: Size
    examples: int  # events, edges or clients: whatever the model's batches are made of
    clients: int  # or the chunks that their events are cut into
    gpu: bool = False


@dataclass(frozen=True)
class Settings:
    may_be_zero: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, bool) or not isinstance(value, int | float):
                continue
            if value < 0 or (value == 0 and field.type is int and field.name not in self.may_be_zero):
                raise ValueError(f"{field.name} can't be {value}")
            if field.name.endswith(("dropout", "share")) and value >= 1:
                raise ValueError(f"{field.name} must be below 1")

    def sized(self, scale: Scale) -> Self:
        return self


@dataclass(frozen=True)
class Schedule(Settings):
    may_be_zero = ("steps", "warmup_steps", "max_chunks", "other_clients")

    steps: int = 0
    batch: int = 128
    micro_batch: int = 1 << 30  # a larger batch is accumulated
    learning_rate: float = 1e-3
    warmup_steps: int = 0  # from a tenth of the learning rate
    cool_down: bool = False  # linearly to zero over the second half
    weight_decay: float = 0.0
    clip: float = 1.0  # 0 for none


@dataclass(frozen=True)
class SequenceSettings(Schedule):
    steps: int = 10_000
    batch: int = 8192  # chunks
    micro_batch: int = 16_384  # tokens
    learning_rate: float = 1e-4
    id_learning_rate: float = 0.0  # of the hashed table and the temperatures; 0 for `learning_rate`
    id_deviation: float = 0.02  # of the hashed table's start
    temperature: float = 0.1  # at the start
    warmup_steps: int = 3000
    layers: int = 20
    hidden: int = 1024
    embedding: int = 256
    table_rows: int = 524_288
    chunk: int = 256
    max_chunks: int = 0  # a client's latest; 0 for all
    dropout: float = 0.1
    attention_dropout: float = 0.1
    negatives: int = 8192  # in-batch, and as many again drawn uniformly for items
    log_q: bool = True  # without it, items take the URLs' loss, and vectors aren't spent on popularity
    positional_codes: bool = False  # a text table per position, in place of one for all 16
    pooling: Literal["last", "mean", "recent"] = "last"  # of the states; see `encode`
    pooled_chunks: int = 1  # a client's latest
    next_type: bool = True
    time_delta: bool = True
    next_url: bool = True
    next_item: bool = True
    compile: bool = False  # the layers, for training. It needs a C++ compiler
    processes: int = 1  # that share each batch by DDP, with a GPU each where there are GPUs

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden % self.heads:
            raise ValueError(f"hidden must divide into {self.heads} heads; use a multiple of 64")
        if not self.temperature:
            raise ValueError("temperature can't be 0")
        if not (self.next_type or self.time_delta or self.next_url or self.next_item):
            raise ValueError("at least one objective must stay on")

    @property
    def heads(self) -> int:
        return max(1, self.hidden // 64)

    @property
    def transformer_parameters(self) -> int:
        return self.layers * (12 * self.hidden**2 + 13 * self.hidden) + 2 * self.hidden

    def sized(self, scale: Scale) -> Self:
        if scale.size == "paper":
            return self if scale.gpu else replace(self, micro_batch=2048)
        # In a short run an item is seen a few times and a matrix at every step, so ids must weigh and move more.
        small = replace(self, learning_rate=5e-4, id_learning_rate=3e-2, id_deviation=0.2, temperature=0.5,
                        log_q=False, max_chunks=32, attention_dropout=0.0, positional_codes=True, pooling="recent",
                        pooled_chunks=4, cool_down=True)  # fmt: skip
        if scale.size == "tiny":
            return replace(small, steps=8, batch=16, learning_rate=3e-3, warmup_steps=2, layers=1, hidden=16,
                           embedding=8, table_rows=512, chunk=32, negatives=32)  # fmt: skip
        large = scale.gpu and scale.examples > 5_000_000
        # For the same work, a shop's log is served better by one layer and many small steps.
        shallow = not scale.gpu and scale.examples < 2_000_000
        root = math.sqrt(scale.examples)
        affordable = 60_000 * root if scale.gpu else min(10_500_000, max(1500 * root, 0.75 * scale.examples))
        tokens = min(6 * scale.examples, affordable)  # small logs overfit after a few passes
        tokens_per_step = 65_536 if large else 1536 if shallow else 4096
        steps = max(20, round(tokens / tokens_per_step))
        return replace(
            small,
            steps=steps,
            batch=round(tokens_per_step / min(self.chunk, max(2, scale.examples / scale.clients))),
            micro_batch=65_536,
            warmup_steps=steps // 20,
            layers=6 if large else 1 if shallow else 2,
            hidden=512 if large else 128,
            embedding=128 if large else 64,
            table_rows=min(self.table_rows, max(4096, 1 << (scale.examples // 32).bit_length())),
            dropout=0.1 if scale.gpu else 0.0,
            negatives=4096 if large else 256,
        )


@dataclass(frozen=True)
class TwhinSettings(Schedule):
    steps: int = 10_000
    batch: int = 4096
    dropout: float = 0.3
    width: int = 256  # of the plain item table; with the item encoder, the width is the encoder's
    item_encoder: bool = True
    item_rows: int = 1_000_000  # of the plain item table; rarer items share one row
    cart_edges: bool = True
    purchase_edges: bool = True
    other_clients: int = 500_000

    def sized(self, scale: Scale) -> Self:
        if scale.size == "paper":
            return self
        if scale.size == "tiny":
            return replace(self, steps=8, batch=64, width=8)
        batch = 4096 if scale.gpu else 1024
        edges = min(12 * scale.examples, (20_000 if scale.gpu else 3000) * math.sqrt(scale.examples))
        return replace(self, steps=max(50, round(edges / batch)), batch=batch, width=64, learning_rate=5e-3,
                       dropout=0.1, cool_down=True)  # fmt: skip


@dataclass(frozen=True)
class DcnSettings(Schedule):
    steps: int = 25_000
    batch: int = 16_384
    micro_batch: int = 16_384
    numeric_learning_rate: float = 2e-4
    cross_learning_rate: float = 5e-4
    intervals: int = 64
    sub_intervals: int = 32
    negatives: int = 8192
    contrastive: bool = True
    contrastive_weight: float = 1.0
    churn_weight: float = 1.0
    masked_share: float = 0.3
    input_dropout: float = 0.0

    def sized(self, scale: Scale) -> Self:
        if scale.size == "paper":
            return self if scale.gpu else replace(self, micro_batch=4096)
        if scale.size == "tiny":
            return replace(self, steps=8, batch=64, negatives=64, intervals=8, sub_intervals=2)
        batch = 256 if scale.examples < 50_000 else 1024
        seen = min(8 * scale.examples, (20_000 if scale.gpu else 2000) * math.sqrt(scale.examples))
        # These two groups hold nearly all the parameters, and soon memorize a few thousand clients' labels.
        trust = min(1.0, math.sqrt(scale.examples / 50_000))
        return replace(
            self,
            steps=max(50, round(seen / batch)),
            batch=batch,
            negatives=batch,
            cool_down=True,
            numeric_learning_rate=trust * self.numeric_learning_rate,
            cross_learning_rate=trust * self.cross_learning_rate,
            input_dropout=0.5,
            # The item and category losses are means over rare labels, which either of these would drown.
            contrastive_weight=0.001,
            churn_weight=0.1,
        )


@dataclass(frozen=True)
class MacridSettings(Schedule):
    steps: int = 20_000
    batch: int = 512
    concepts: int = 10
    width: int = 32  # of one concept
    vocabulary: int = 50_000
    temperature: float = 0.1
    prior_deviation: float = 0.075
    beta: float = 0.2
    dropout: float = 0.5

    def sized(self, scale: Scale) -> Self:
        if scale.size == "paper":
            return self
        if scale.size == "tiny":
            return replace(self, steps=8, batch=32, vocabulary=128)
        if scale.gpu:
            return replace(self, steps=min(5000, max(300, scale.examples // 20)), vocabulary=20_000, learning_rate=3e-3)
        return replace(self, steps=min(1500, max(400, scale.examples // 200)), batch=128, vocabulary=2048,
                       learning_rate=1e-2)  # fmt: skip


@dataclass(frozen=True)
class WordSettings(Settings):
    """Word2Vec's and Doc2Vec's."""

    width: int = 50
    window: int = 5
    epochs: int = 5
    min_count: int = 2
    negatives: int = 5

    def sized(self, scale: Scale) -> Self:
        return replace(self, epochs=1) if scale.size == "tiny" else self


@dataclass(frozen=True)
class ProneSettings(Settings):
    width: int = 32
    vocabulary: int = 500_000
    order: int = 10  # of the Chebyshev expansion
    mu: float = 0.2
    theta: float = 0.5

    def sized(self, scale: Scale) -> Self:
        return self if scale.size == "paper" else replace(self, vocabulary=30_000)


@dataclass(frozen=True)
class RfmSettings(Settings):
    client_id: bool = False  # the slides' system has it, but it only lets a probe memorize labels


@dataclass(frozen=True)
class PropensitySettings(Schedule):
    steps: int = 3000
    batch: int = 1024
    learning_rate: float = 5e-3
    warmup_steps: int = 50
    weight_decay: float = 0.1
    cool_down: bool = True
    hidden: int = 64
    origins: int = 16
    examples: int = 1_000_000
    items: int = 1000
    categories: int = 200
    components: int = 128  # of each family of targets

    def sized(self, scale: Scale) -> Self:
        """`scale.examples` counts the purchases among the examples. With few, long training only memorizes them."""
        if scale.size == "tiny":
            return replace(self, steps=60, batch=256, warmup_steps=2, hidden=16, origins=2, examples=20_000,
                           items=150, components=8)  # fmt: skip
        steps = min(self.steps, max(300, scale.examples // 20))
        return replace(self, steps=steps, weight_decay=min(3, max(self.weight_decay, 15_000 / scale.examples)))


@dataclass(frozen=True)
class CollaborativeSettings(Settings):
    width: int = 64  # of each of the three factorizations
    vocabulary: int = 20_000
    iterations: int = 15

    def sized(self, scale: Scale) -> Self:
        return replace(self, width=4, iterations=2) if scale.size == "tiny" else self
