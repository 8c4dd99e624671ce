-- The chosen clients' events, renumbered from 0, as the catalog describes them.
-- An item that the catalog lacks is described by its own row alone, so that no client depends on another.
{% from 'macros.sql' import bucket %}
with chosen_events as (
    select {{ 'past.client - %d' % first if contiguous else 'chosen.position' }} as client, past.* exclude (client)
    from past
    {% if not contiguous %}
    join chosen using (client)
    {% endif %}
    where past.client between {{ first }} and {{ last }}
    {% if kinds %}
        and kind in ({{ kinds | map('literal') | join(', ') }})
    {% endif %}
)

select
    client,
    ts,
    ({{ cutoff | literal }}::date - ts::date - 1)::int as age_days,  -- 0 on the day before the cutoff
    kind,
    order_id,
    e.item::varchar as item,
    items.rank,
    coalesce(items.category, e.category) as category,
    coalesce(items.name, e.name) as name,
    coalesce(items.price, {{ bucket('e.price', price_edges) }}) as price,
    -- Decimal, because a sum of doubles depends on the order of rows.
    try_cast(coalesce(e.price, items.unit_price) * quantity * if(kind = 'refund', -1, 1) as decimal(18, 4)) as amount,
    url,
    query
from chosen_events as e
left join items on e.item::varchar = items.item
