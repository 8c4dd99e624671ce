{% import "reading/values.sql" as values %}
-- One row per item. Of several, the fullest is kept, and ties go by value so that row order can't matter.
{% if tables %}
with keyed as (
    {% for table in tables %}
    select
        {% if integer_keys %}
        coalesce(cast({{ values.integer("item") }} as varchar), item) as item,
        {% else %}
        item,
        {% endif %}
        category, price, name
    from {{ table.rows }}
    where item is not null
    {{ "union all" if not loop.last }}
    {% endfor %}
)

from keyed
qualify 1 = row_number() over (
    partition by item
    order by (category is null)::int + (price is null)::int + (name is null)::int, category, price, name
)
{% else %}
select null::varchar as item, null::varchar as category, null::double as price, null::varchar as name
limit 0
{% endif %}
