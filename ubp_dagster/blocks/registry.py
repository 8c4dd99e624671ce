"""Every block and preset. A block's module is imported only when it runs, so planning needs no torch."""

from dataclasses import dataclass

from ubp_dagster.models import settings as sizes
from ubp_dagster.source import KINDS

BUY, ADD, _, VISIT, SEARCH = KINDS


@dataclass(frozen=True)
class Block:
    name: str  # also its module in this package
    description: str
    form: sizes.Form = "learned"  # decides how it is scaled
    needs: tuple[str, ...] = KINDS  # at least one of these event types
    settings: type[sizes.Settings] = sizes.Settings
    uses: tuple[str, ...] = ()  # other blocks' states; `early_` ones are fitted one horizon before
    reads: tuple[str, ...] = ()  # early blocks' rows
    torch: bool = False
    supervised: bool = False  # it learns from what was bought a horizon later
    auto_weight: float = 0.4  # in the balanced fusion
    auto_width: int = 64  # at most, there
    uec_weight: float = 1.0

    @property
    def has_named_columns(self) -> bool:
        return self.form in ("statistics", "counts")

    @property
    def module(self) -> str:
        return f"ubp_dagster.blocks.{self.name}"


EARLY_FEATURES = ("early_window_features", "early_cluster_features")

BLOCKS = {
    block.name: block
    for block in (
        Block("window_features", "41 counts, prices and ratios over five windows", "statistics"),
        Block("cluster_features", "Purchases by name cluster and price segment, with decay", "statistics", (BUY,)),
        Block(
            "sequence",
            "A causal transformer's reading of the latest events",
            settings=sizes.SequenceSettings,
            torch=True,
            auto_weight=0.7,
        ),
        Block(
            "twhin",
            "The client's place in the graph of carts and purchases",
            needs=(BUY, ADD),
            settings=sizes.TwhinSettings,
            uses=("sequence",),
            torch=True,
        ),
        Block(
            "dcn",
            "A deep cross network over the features and the sequence embedding",
            needs=(BUY,),
            settings=sizes.DcnSettings,
            uses=("early_sequence", *EARLY_FEATURES),
            reads=("early_sequence", *EARLY_FEATURES),
            torch=True,
            supervised=True,
        ),
        Block(
            "action2vec",
            "Word2Vec vectors of actions, averaged per event type",
            settings=sizes.WordSettings,
            uec_weight=3,
        ),
        Block("cart_propensity", "Cart additions per target category and item", "statistics", (ADD,)),
        Block("daily_activity", "Events on each of the last 140 days", "statistics", (BUY, ADD, VISIT, SEARCH)),
        Block("top_urls_queries", "Counts for the top 50 pages and the top 50 queries", "statistics", (VISIT, SEARCH)),
        Block("rules", "Purchase, recency, repurchase, cart and price rules", "statistics", (BUY, ADD)),
        Block("macridvae", "MacridVAE's preferences within ten concepts", settings=sizes.MacridSettings, torch=True),
        Block(
            "prone",
            "ProNE vectors of items and pages, summed over nine windows",
            needs=(BUY, ADD, VISIT),
            settings=sizes.ProneSettings,
            uec_weight=3,
        ),
        Block("doc2vec", "The history as a Doc2Vec document", settings=sizes.WordSettings),
        Block(
            "rfm",
            "Recency, frequency, money and distinct counts",
            "statistics",
            settings=sizes.RfmSettings,
            uec_weight=3,
            auto_weight=0.55,
        ),
        Block(
            "text_svd", "An SVD of the names and queries that the client met", needs=(BUY, ADD, SEARCH), uec_weight=3
        ),
        # Plain counts, as they made it. Standardized, it scores lower and flatters whatever is compared with it.
        Block("challenge_baseline", "The organizers' baseline: top-10 counts and the mean query", "counts"),
        Block(
            "propensity",
            "How likely the client is to buy each category, item and price",
            "scores",
            (BUY,),
            sizes.PropensitySettings,
            torch=True,
            supervised=True,
            auto_weight=1.9,
            auto_width=512,
        ),
        Block(
            "collaborative",
            "Factors of who met which item or page",
            needs=(BUY, ADD, VISIT),
            settings=sizes.CollaborativeSettings,
            auto_weight=0.72,
            auto_width=192,
        ),
    )
}

PRESETS = {
    "auto": ("propensity", "collaborative", "sequence", "dcn", "rfm", "window_features", "cluster_features"),
    "ambitious": ("sequence", "twhin", "dcn", "window_features", "cluster_features"),
    "uec": ("action2vec", "cart_propensity", "daily_activity", "top_urls_queries", "rules", "macridvae", "prone",
            "doc2vec", "rfm", "text_svd"),
}  # fmt: skip
BASELINES = ("rfm", "challenge_baseline")
