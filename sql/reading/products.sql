{% import "reading/values.sql" as values %}
-- One row per row of a product table. As among events, kind and query say what is wrong with a row.
with parsed as (
    select
        {% for role in ("item", "category", "name") %}
        {{ values.text(role, columns[role].form) if role in columns else "cast(null as varchar)" }} as {{ role }},
        {% endfor %}
        {% if "price" in columns %}
        {{ values.number("price", columns.price.form, formats, numbers) }} as amount,
        {{ values.text("price", columns.price.form) }} as written
        {% else %}
        cast(null as double) as amount,
        cast(null as varchar) as written
        {% endif %}
    from ({{ values.raw(mapped) }})
)

select
    item,
    category,
    case when amount >= 0 then amount end as price,
    name,
    case
        when item is null then 'no item'
        when price is null and written is not null then '{{ unread }}price'
        else 'product'
    end as kind,
    written as query
from parsed
