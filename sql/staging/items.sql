-- One row per item in the past or in the product table, whose word stands. Seen items are ranked by their events.
{% from 'macros.sql' import not_a_bot %}
with seen as (
    select
        item::varchar as item,
        count(*) as events,
        max((ts, category)) filter (category is not null)[2] as category,
        max((ts, name)) filter (name is not null)[2] as name,
        median(price) as price
    from past
    where item is not null and kind != 'refund' and {{ not_a_bot() }}
    group by item
)

select
    item,
    case when events > 0 then row_number() over (order by events desc nulls last, item) - 1 end::int as rank,
    coalesce(given_items.category, seen.category) as category,
    coalesce(given_items.name, seen.name) as name,
    coalesce(given_items.price, seen.price) as unit_price
from seen
full join given_items using (item)
