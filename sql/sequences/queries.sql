{% from 'macros.sql' import stable_hash %}
select {{ stable_hash('query') }} as key, query
from (select distinct query from history where query is not null and kind != 'refund')
order by key
