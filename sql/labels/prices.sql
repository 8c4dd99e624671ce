-- Every price bucket, with its purchases in the {{ days }} days before the labels. None where nothing has a price.
select range::varchar as ids, count(price)::double as popularity
from range({{ buckets }})
left join history on price = range and kind = 'product_buy' and age_days - {{ before }} between 0 and {{ days - 1 }}
where exists (from history where price is not null)
group by range
order by range
