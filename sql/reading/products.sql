{% import "reading/values.sql" as values %}
-- One row per row of a product table. As among events, kind and query say what is wrong with a row.
with texts as ({{ values.texts(mapped, columns, nulls) }}),

parsed as (
    select
        item_text as item,
        {% for role in ("category", "name") %}
        {{ role ~ "_text" if role in columns else "cast(null as varchar)" }} as {{ role }},
        {% endfor %}
        {% if "price" in columns %}
        {{ values.number("price", columns.price.form, formats, numbers) }} as amount,
        price_text as query
        {% else %}
        cast(null as double) as amount,
        cast(null as varchar) as query
        {% endif %}
    from texts
)

select
    item,
    category,
    case when isfinite(amount) and amount >= 0 then amount end as price,
    name,
    case
        when item is null then 'no item'
        when price is null and query is not null then '{{ unread }}price'
        else 'product'
    end as kind,
    query
from parsed
