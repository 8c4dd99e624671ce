-- What purchased items are clustered by: the name, or else the category.
{% from 'macros.sql' import stable_hash %}
select label
from (select distinct coalesce(name, category) as label from history where kind = 'product_buy')
where label is not null
{% if most %}
order by {{ stable_hash('label') }}, label
limit {{ most }}
{% endif %}
