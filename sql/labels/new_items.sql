-- The most bought items of the first of two periods, among those that nobody bought before it.
select item as ids, count(*)::double as popularity
from history
where kind = 'product_buy' and item is not null and age_days >= {{ horizon }}
group by item
having max(age_days) < {{ 2 * horizon }}
order by popularity desc, ids
limit {{ most }}
