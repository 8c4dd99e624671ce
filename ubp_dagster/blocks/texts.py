"""The text codes that each client met."""

import numpy as np
from scipy import sparse

from ubp_dagster.blocks.history import History


def mean_weights(history: History, *kinds: str) -> tuple[list[sparse.csr_array], np.ndarray]:
    """For names and for queries, (clients, texts) weights that average a client's; and the texts' codes."""
    met = history.select("features/texts.sql", kinds=kinds)
    texts = met["text"].combine_chunks().dictionary_encode()
    client, events, searched = (met[name].to_numpy() for name in ("client", "events", "searched"))
    text, means = texts.indices.to_numpy(), []
    for chosen in (~searched, searched):
        shares = events[chosen] / np.bincount(client[chosen], events[chosen])[client[chosen]]
        shape = (history.clients, len(texts.dictionary))
        means.append(sparse.csr_array((shares, (client[chosen], text[chosen])), shape, dtype=np.float32))
    return means, history.catalog.text.codes(texts.dictionary)
