-- Table 8, parts 5 to 8: one row per client, over the whole history.
{% from 'macros.sql' import ratio %}
{% set segments = ['super_lo', 'lo', 'mid_lo', 'mid', 'mid_hi', 'hi', 'super_hi'] %}
with {% include 'features/purchases.sql' %},

sums as (
    select
        client,
        count(*) as buys,
        count(price) as priced,
        sum(price) as prices,
        sum(price::int * price) as squares,
        quantile_cont(price::double, [0, 0.25, 0.5, 0.75, 1]) as quartiles,
        count(distinct age_days) as days,
        {% for name in segments %}
        count(*) filter (segment = {{ loop.index0 }}) as {{ name }},
        {% endfor %}
        {% for k in [5, 10] %}{% for cluster in range(k) %}
        count(*) filter (c{{ k }} = {{ cluster }}) as c{{ k }}_{{ cluster }},
        {% endfor %}{% endfor %}
    from purchases
    group by client
),

-- Lines of one order share a time, and are one moment of buying. Whole weights add up the same in any order.
gaps as (
    select
        client,
        epoch_ms(ts) - epoch_ms(lag(ts) over (partition by client order by ts)) as gap,
        round(1e13 * exp(-epoch(max(ts) over (partition by client) - ts) / 86400 / 50))::hugeint as weight
    from (select distinct client, ts from purchases)
),

mean_gaps as (
    select client, sum(weight * gap) / sum(weight) / 86400000 as mean_gap
    from gaps
    where gap is not null
    group by client
)

select
    client,
    coalesce(buys, 0) as rows_total,  -- Purchases ever
    coalesce(prices, 0) as sum_price_total,  -- Summed prices of all purchases
    {{ ratio('prices', 'priced') }} as mean_price_total,  -- Mean price of all purchases
    quartiles[3] as median_price_total,  -- Median price of all purchases
    quartiles[2] as q25_price_total,  -- Lower quartile of purchases' prices
    quartiles[4] as q75_price_total,  -- Upper quartile of purchases' prices
    quartiles[5] as max_price_total,  -- Price of the dearest purchase ever
    quartiles[1] as min_price_total,  -- Price of the cheapest purchase ever
    {{ ratio('sqrt(priced * squares - prices * prices)', 'priced') }} as std_price_total,  -- Standard deviation of purchases' prices
    coalesce(days, 0) as active_days_total,  -- Days with a purchase, ever
    max_price_total - min_price_total as price_range_total,  -- Dearest purchase ever less the cheapest
    q75_price_total - q25_price_total as iqr_price_total,  -- Interquartile range of purchases' prices
    {{ ratio('std_price_total', 'mean_price_total') }} as cv_price_total,  -- Standard deviation of prices over their mean
    {{ ratio('mean_price_total', 'median_price_total') }} as mean_median_ratio_total,  -- Mean price over the median
    mid_hi / buys as mid_hi_share_total,  -- Share of purchases in the upper middle price segment
    mid_lo / buys as mid_lo_share_total,  -- Share of purchases in the lower middle price segment
    {{ ratio('mid_hi', 'mid_lo') }} as mid_hi_lo_ratio_total,  -- Upper middle purchases per lower middle one
    buys / days as avg_tx_per_active_day_total,  -- Purchases per day with a purchase
    {{ ratio('mid_hi_share_total', 'mean_price_total') }} as mid_hi_mean_ratio_total,  -- Upper middle share over the mean price
    {{ ratio('mid_hi_share_total', 'iqr_price_total') }} as mid_hi_iqr_ratio_total,  -- Upper middle share over the interquartile range
    {% for name in segments %}
    coalesce({{ name }}, 0) as {{ name }}_price_total,  -- Purchases in price segment {{ loop.index }} of 7
    {% endfor %}
    {% for k in [5, 10] %}{% for cluster in range(k) %}
    coalesce(c{{ k }}_{{ cluster }}, 0) as c{{ k }}_{{ cluster }}_total,  -- Purchases in name cluster {{ cluster }} of {{ k }}
    {% endfor %}{% endfor %}
    mean_gap as gap_ew_50d,  -- Mean days between purchases, later gaps weighing more (50-day decay)
from everyone
left join sums using (client)
left join mean_gaps using (client)
