-- The events among a table's rows, without those that a newer export repeats.
{% set line = "client, ts, kind, order_id, item, url, query" %}
with events as (
    from {{ rows }}
    where ts >= date '{{ first }}' and ts < date '{{ last }}' + 1
)
{% if newer %}
,
copies as (
    select line, max(n) as n
    from (
        {% for table in newer %}
        select hash({{ line }}) as line, count(*) as n from {{ table.rows }} group by line
        {{ "union all" if not loop.last }}
        {% endfor %}
    )
    group by line
)

select events.*
from events left join copies on copies.line = hash({{ line }})
qualify row_number() over (partition by {{ line }} order by price, quantity, category, name) > coalesce(copies.n, 0)
{% else %}

from events
{% endif %}
