{% import "reading/values.sql" as values %}
-- A table's events, without those that a later file holds too.
with copies as (
    select line, max(n) as n
    from (
        {% for table, days in later %}
        select hash({{ values.LINE }}) as line, count(*) as n
        from {{ table }}
        where cast(ts as date) in {{ values.list_of(days) }}
        group by line
        {{ "union all" if not loop.last }}
        {% endfor %}
    )
    group by line
)

select events.*
from {{ rows }} as events
left join copies on copies.line = hash({{ values.LINE }})
qualify row_number() over (partition by {{ values.LINE }} order by price, quantity, category, name) > coalesce(copies.n, 0)
