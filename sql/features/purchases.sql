{% from 'macros.sql' import rank_among %}
{# The steps that Table 8's two halves share. #}
segments as (
    select range as price, {{ rank_among(segment_edges, 'range') }} as segment from range(100)
),

purchases as (
    select client, ts, age_days, item, category, price, segment, c5, c10
    from history
    left join segments using (price)
    left join clusters on coalesce(name, category) = clusters.label
    where kind = 'product_buy'
),

everyone as (
    select range::int as client from range({{ clients }})
)
