-- Table 8, parts 1 to 4: one row per client and decay. A purchase weighs exp(-days before the client's last event / decay).
{% from 'macros.sql' import ratio %}
{% set segments = [('mid_hi', 4, 'upper middle'), ('mid', 3, 'middle'), ('mid_lo', 2, 'lower middle')] %}
with decays (position, days) as (
    values {% for days in decays %}({{ loop.index0 }}, {{ days }}){{ ', ' if not loop.last }}{% endfor %}

),

{% include 'features/purchases.sql' %},

latest as (
    select client, max(ts) as last_event, max(ts) filter (kind = 'product_buy') as last_purchase
    from history
    where kind != 'refund'
    group by client
),

-- Whole numbers add up the same in any order. They count from the last purchase, so that none
-- that matters rounds away; `unit` then moves them to the last event.
weighted as (
    select
        purchases.*,
        decays.position,
        round(1e13 * exp(-epoch(last_purchase - ts) / 86400 / days))::bigint as weight,
        exp(-epoch(last_event - last_purchase) / 86400 / days) / 1e13 as unit,
        skus.share as sku_share,
        categories.share as cat_share
    from purchases
    join latest using (client)
    left join targets as skus on skus.list = 'sku' and skus.id = item
    left join targets as categories on categories.list = 'category' and categories.id = category
    cross join decays
),

sums as (
    select
        client,
        position,
        any_value(unit) as unit,
        sum(weight)::double as total,
        {% for k in [5, 10] %}{% for cluster in range(k) %}
        sum(if(c{{ k }} = {{ cluster }}, weight, 0))::double as c{{ k }}_{{ cluster }},
        {% endfor %}{% endfor %}
        {% for name, segment, _ in segments %}
        sum(if(segment = {{ segment }}, weight, 0))::double as {{ name }},
        {% endfor %}
        {% for list in ['sku', 'cat'] %}
        sum(if({{ list }}_share is null, 0, weight))::double as {{ list }}_count,
        sum(coalesce(round(weight * {{ list }}_share)::bigint, 0))::double as {{ list }}_score,
        {% endfor %}
        sum(weight) filter (price is not null) as priced,
        sum(weight * price) as prices,
        sum(weight * price * price) as squares,
        max(weight * price) as highest,
        min(weight * price) as lowest
    from weighted
    group by client, position
)

select
    client,
    position,
    coalesce(unit * total, 0) as ew_rows,  -- Weighted purchases
    {% for k in [5, 10] %}
    {% for cluster in range(k) %}
    coalesce(unit * c{{ k }}_{{ cluster }}, 0) as ew_c{{ k }}_{{ cluster }},  -- Weighted purchases in name cluster {{ cluster }} of {{ k }}
    {% endfor %}
    {% for cluster in range(k) %}
    c{{ k }}_{{ cluster }} / total as share_c{{ k }}_{{ cluster }},  -- Weighted share of purchases in name cluster {{ cluster }} of {{ k }}
    {% endfor %}
    {% endfor %}
    {% for name, _, words in segments %}
    coalesce(unit * {{ name }}, 0) as ew_{{ name }}_price,  -- Weighted purchases in the {{ words }} price segment
    {{ name }} / total as share_{{ name }}_price,  -- Weighted share of purchases in the {{ words }} price segment
    {% endfor %}
    {{ ratio('mid_hi', 'mid_lo') }} as mid_hi_lo_ratio,  -- Weighted upper middle purchases per lower middle one
    {{ ratio('prices', 'priced') }} as ew_mean_price,  -- Weighted mean price
    unit * highest as ew_max_price,  -- Greatest price times weight
    unit * lowest as ew_min_price,  -- Least price times weight
    unit * (highest - lowest) as price_range,  -- Greatest price times weight, less the least
    {{ ratio('sqrt(greatest(0, squares / nullif(priced, 0) - ew_mean_price ^ 2))', 'ew_mean_price') }} as cv_price,  -- Weighted standard deviation of prices over their mean
    {% for list, words in [('sku', 'items'), ('cat', 'categories')] %}
    coalesce(unit * {{ list }}_count, 0) as {{ list }}_cnt_sum,  -- Weighted purchases of the target {{ words }}
    coalesce(unit * {{ list }}_score, 0) as {{ list }}_score_sum,  -- Weighted purchases of the target {{ words }}, each times its share of the list's popularity
    {% endfor %}
from everyone
cross join (select position from decays)
left join sums using (client, position)
