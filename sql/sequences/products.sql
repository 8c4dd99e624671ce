{% from 'macros.sql' import stable_hash %}
{% from 'sequences/keys.sql' import product_key %}
with products as (
    select distinct kind, item, rank, category, price, name
    from history
    where kind != 'refund'
)

select distinct
    {{ product_key() }} as key,
    coalesce({{ stable_hash("'sku:' || item") }}, 0) as sku,
    coalesce({{ stable_hash("'category:' || category") }}, 0) as category,
    coalesce(price, {{ no_price }}) as price,
    name,
    coalesce(rank, -1) as rank
from products
where key is not null
order by key
