-- The most bought values of `{{ column }}` in the last {{ days }} days, with their purchases.
select {{ column }} as id, count(*)::double as popularity
from history
where kind = 'product_buy' and age_days < {{ days }} and {{ column }} is not null
group by all
order by popularity desc, id
{% if most %}
limit {{ most }}
{% endif %}
