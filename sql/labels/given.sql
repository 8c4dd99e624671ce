-- The organizers' two label files as events, each dated at the start of its period.
{% for file in files %}
select
    client_id as client,
    {{ cutoff | literal }}::timestamp + to_days({{ loop.index0 * horizon }}) as ts,
    'product_buy' as kind,
    null::varchar as order_id,
    sku as item,
    category::varchar as category,
    null::varchar as name,
    price::double as price,
    1.0::double as quantity,
    null::varchar as url,
    null::varchar as query
from read_parquet({{ file | literal }})
{{ 'union all' if not loop.last }}
{% endfor %}
