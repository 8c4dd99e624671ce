-- Purchases and refunds of the last {{ periods }} periods of {{ horizon }} days. Period 0 is the earliest.
select
    client,
    {{ periods - 1 }} - age_days // {{ horizon }} as period,
    kind = 'product_buy' as bought,
    item,
    category,
    price::varchar as price,
    count(*) as lines,
    sum(amount) as amount
from history
where kind in ('product_buy', 'refund') and age_days < {{ periods * horizon }}
group by all
order by all
