-- One row per client and item or page: how much the client had to do with it. A purchase weighs three views.
with {% include 'pairs/with_pages.sql' %},

days as (
    select
        client,
        coalesce('item ' || item, 'page ' || url) as thing,
        age_days,
        case kind when 'product_buy' then 3 when 'add_to_cart' then 2 else 1 end as weight,
        count(*) as events
    from viewed
    where kind in ('product_buy', 'add_to_cart', 'page_visit') and (item is not null or url is not null)
    group by all
)

{% if most %}
select thing from days group by thing order by count(distinct client) desc, thing limit {{ most }}
{% else %}
select
    client,
    position,
    sum(weight * events)::float as events,
    -- Integers, since the order of a parallel sum would change a float's last bits.
    (sum((weight * exp(-age_days / 120) * 1e6)::bigint) / 3e6)::float as recent_days
from days
join vocabulary using (thing)
group by client, position
order by client, position
{% endif %}
