-- The 99 percentiles of the seen items' prices. A purchase with no item counts as an item of its own.
{% from 'macros.sql' import not_a_bot %}
with prices as (
    select unit_price from fitted_items where rank is not null
    union all
    select price from past where item is null and kind = 'product_buy' and {{ not_a_bot() }}
)

select coalesce(quantile_cont(unit_price, [share / 100 for share in range(1, 100)]), [])
from prices
