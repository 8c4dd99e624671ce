-- Each client's events per counted value: `counted` says which kind, column, value and window each position takes.
{% for column in columns %}
select client, position, count(*) as events
from history
join counted on counted.source = '{{ column }}'
    and counted.kind = history.kind
    and counted.value = {{ "''" if column == 'all' else 'history.%s::varchar' % column }}
    and history.age_days < counted.days
group by client, position
{{ 'union all' if not loop.last }}
{% endfor %}
