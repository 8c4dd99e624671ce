{% from 'macros.sql' import bucket %}
with buckets as (
    select unit_price, {{ bucket('unit_price', price_edges) }} as price
    from (select distinct unit_price from {{ table }})
)

select item, rank, category, name, unit_price, price
from {{ table }}
left join buckets using (unit_price)
order by rank, item
