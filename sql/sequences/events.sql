-- Every client's events in order. Within one instant: down the funnel, then by a hash of time and content.
-- Ordering ties by item would teach a model the alphabet, and by client would make equal histories differ.
{% from 'macros.sql' import stable_hash %}
{% from 'sequences/keys.sql' import product_key %}
with keyed as (
    select
        client,
        ts,
        epoch_ms(ts) // 1000 as seconds,
        (list_position({{ kinds | list }}, kind) - 1)::tinyint as kind,
        coalesce({{ product_key() }}, 0) as product,
        coalesce({{ stable_hash("'url:' || url") }}, 0) as url,
        coalesce({{ stable_hash('query') }}, 0) as query
    from history
    where kind != 'refund'
)

select client, seconds, kind, product, url, query
from keyed
order by
    client,
    ts,
    [4, 2, 3, 1, 0][kind + 1],
    xor(product, xor(url, query)) % 2147483647 * (1 + seconds * 1103515245 % 2147483646) % 2147483647,
    product,
    url,
    query
