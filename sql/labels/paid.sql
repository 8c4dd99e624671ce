-- Purchases and refunds. The organizers' two label files join them, each dated at the start of its period.
from events where kind in ('product_buy', 'refund')
{% for file in files %}
union all by name
select
    client_id as client,
    {{ cutoff | literal }}::timestamp + to_days({{ loop.index0 * horizon }}) as ts,
    'product_buy' as kind,
    sku as item,
    category::varchar as category,
    price::double as price,
    1.0::double as quantity
from read_parquet({{ file | literal }})
{% endfor %}
