-- How often each client met each text: names of what they bought or added, and their queries.
select client, kind = 'search_query' as searched, if(searched, query, name) as text, count(*) as events
from history
where kind in ({{ kinds | map('literal') | join(', ') }}) and text is not null
group by all
order by all
