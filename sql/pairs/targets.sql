-- What the pair model scores: any purchase, then categories, items and price buckets.
-- Listed targets come first in their family, in the list's order; then those with the most recent buyers.
{% for family, column, most in families %}
(
    with wanted as (
        select id, position from listed_targets where list = '{{ family }}'
    ),

    popular as (
        select {{ column }}::varchar as id, count(distinct (client, age_days // 28)) filter (age_days < 112) as buyers,
            max(category) as category, max(price)::varchar as price
        from history
        where kind = 'product_buy' and {{ column }} is not null
        group by {{ column }}
    )

    select
        '{{ family }}' as family,
        id,
        position is not null as listed,
        {{ 'category, price' if family == 'sku' else 'null::varchar as category, null::varchar as price' }},
        {{ loop.index }} as part,
        row_number() over (order by {{ 'id::int' if family == 'price' else 'position, buyers desc, id' }}) as place
    from wanted
    full join popular using (id)
    qualify listed or place <= {{ most }}
)
union all
{% endfor %}
select 'any', '', true, null, null, 0, 1
order by part, place
