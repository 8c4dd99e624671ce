-- A fixed sample of the past's distinct names and queries. Categories stand in for missing names.
{% from 'macros.sql' import not_a_bot, stable_hash %}
with texts as (
    select coalesce(name, category) as text from fitted_items where rank is not null
    union
    select query from past where kind = 'search_query' and {{ not_a_bot() }}
)

select text
from texts
where text is not null
order by {{ stable_hash('text') }}, text
limit {{ most }}
