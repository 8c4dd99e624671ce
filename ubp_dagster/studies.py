"""The papers' comparisons, each a list of variants. The first variant is the one that the others are read against."""

from dataclasses import dataclass
from typing import Any

from ubp_dagster.blocks.registry import BASELINES, PRESETS

Variants = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Study:
    title: str
    variants: Variants
    on_cpu: Variants | None = None


def _alone(block: str, **settings: Any) -> dict[str, Any]:
    return {"preset": "ambitious", "blocks": [block], block: settings}


def _ladder(*sizes: tuple[int, int]) -> Variants:
    return {f"{layers} x {hidden}": _alone("sequence", layers=layers, hidden=hidden) for layers, hidden in sizes}


def _without(*left_out: str) -> dict[str, Any]:
    return {"preset": "ambitious", "blocks": [block for block in PRESETS["ambitious"] if block not in left_out]}


_OBJECTIVES = {"NETP": "next_type", "TDP": "time_delta", "NUP": "next_url", "NIP": "next_item"}
_NETWORKS = ("sequence", "twhin", "dcn")
_FEATURES = ("window_features", "cluster_features")

STUDIES = {
    "objectives": Study(
        "Table 2: the sequence encoder's objectives",
        {"all objectives": _alone("sequence")}
        | {f"without {name}": _alone("sequence", **{switch: False}) for name, switch in _OBJECTIVES.items()},
    ),
    "encoder_size": Study(
        "Table 3: the sequence encoder's layers and width",
        _ladder((20, 1024), (10, 1024), (6, 512), (4, 256)),
        _ladder((3, 192), (2, 128), (1, 128), (1, 64)),
    ),
    "graph": Study(
        "Table 4: TwHIN's edges and item encoder",
        {
            "purchases and carts, item encoder": _alone("twhin"),
            "purchases and carts": _alone("twhin", item_encoder=False),
            "purchases": _alone("twhin", item_encoder=False, cart_edges=False),
        },
    ),
    "contrastive": Study(
        "Table 5: the deep cross network's contrastive loss",
        {"all objectives": _alone("dcn"), "without the contrastive loss": _alone("dcn", contrastive=False)},
    ),
    "components": Study(
        "Table 6: the profile's components",
        {"all components": _without()}
        | {f"without {block}": _without(block) for block in _NETWORKS}
        | {"without the features": _without(*_FEATURES)},
    ),
    "uec": Study(
        "The second paper: each block alone, and all together",
        {
            "all, weighted": {"preset": "uec", "blocks": []},
            "all, unweighted": {"preset": "uec", "blocks": [], "fusion.weighted": False},
            **{block: {"preset": "uec", "blocks": [block]} for block in PRESETS["uec"]},
            "challenge_baseline": _alone("challenge_baseline"),
        },
    ),
    "training": Study(
        "The first paper's networks, trained and not, against the features",
        {
            "the 389 features": _without(*_NETWORKS),
            **{
                block + words: _alone(block, **settings)
                for block in _NETWORKS
                for words, settings in (("", {}), (", untrained", {"steps": 0}))
            },
        },
    ),
    "presets": Study(
        "The presets and the baselines",
        {preset: {"preset": preset, "blocks": []} for preset in PRESETS}
        | {block: _alone(block) for block in BASELINES},
    ),
}
PAPER_STUDIES = tuple(name for name in STUDIES if name not in ("training", "presets"))
