-- Table 7: one row per client and window. Prices are buckets, 0..99. A purchase is a line, whatever its quantity.
{% from 'macros.sql' import ratio %}
with windows (position, days) as (
    values {% for days in windows %}({{ loop.index0 }}, {{ days }}){{ ', ' if not loop.last }}{% endfor %}

),

-- Each event falls in one ring, the shortest window that holds it. A window is the sum of its rings.
ringed as not materialized (
    select *, ({% for days in windows[:-1] %}(age_days >= {{ days }})::int{{ ' + ' if not loop.last }}{% endfor %}) as ring
    from history
),

item_rings as (
    select
        client,
        ring,
        {% for short, kind in [('add', 'add_to_cart'), ('rem', 'remove_from_cart'), ('buy', 'product_buy')] %}
        count(*) filter (kind = '{{ kind }}') as {{ short }}s,
        count(price) filter (kind = '{{ kind }}') as priced_{{ short }}s,
        sum(price) filter (kind = '{{ kind }}')::bigint as {{ short }}_sum,
        {% endfor %}
        {% for short, test in [('hi', '> %r' % high), ('lo', '< %r' % low)] %}
        count(*) filter (kind = 'product_buy' and price {{ test }}) as {{ short }}_buys,
        sum(price) filter (kind = 'product_buy' and price {{ test }})::bigint as {{ short }}_sum,
        {% endfor %}
        count(distinct age_days) filter (kind = 'product_buy') as buy_days,
        {% for bound in ['min', 'max'] %}
        {{ bound }}(price) filter (kind = 'product_buy') as {{ bound }}_price,
        {{ bound }}(age_days) filter (kind = 'product_buy') as {{ bound }}_buy_age,
        {{ bound }}(age_days) filter (kind != 'product_buy') as {{ bound }}_cart_age,
        {% endfor %}
    from ringed
    where kind in ('product_buy', 'add_to_cart', 'remove_from_cart')
    group by client, ring
),

-- A distinct value counts in the ring of its latest event.
counted_rings as (
    {% for name, kind in [('visits', 'page_visit'), ('searches', 'search_query')] %}
    {{ 'union all by name' if not loop.first }}
    select client, ring, count(*) as {{ name }} from ringed where kind = '{{ kind }}' group by all
    {% endfor %}
    {% for name, column, kind in [('urls', 'url', 'page_visit'), ('skus', 'item', 'product_buy'), ('categories', 'category', 'product_buy')] %}
    union all by name
    select client, ring, count(*) as {{ name }}
    from (select client, min(ring) as ring from ringed where kind = '{{ kind }}' and {{ column }} is not null group by client, {{ column }})
    group by all
    {% endfor %}
),

{% set item_sums, counts = 'adds|rems|buys|_sum|buy_days', 'visits|searches|urls|skus|categories' %}
item_windows as (
    select client, position, sum(columns('({{ item_sums }})$')::double), min(columns('^min_')), max(columns('^max_'))
    from item_rings
    join windows on ring <= position
    group by client, position
),

counted_windows as (
    select client, position, sum(columns('({{ counts }})$')::double)
    from counted_rings
    join windows on ring <= position
    group by client, position
),

totals as (
    select client, position, coalesce(columns('({{ item_sums }}|{{ counts }})$'), 0), columns('^(min|max)_')
    from (select range::int as client from range({{ clients }}))
    cross join windows
    left join item_windows using (client, position)
    left join counted_windows using (client, position)
)

select
    client,
    position,
    adds as add_all,  -- Cart additions
    rems as rem_all,  -- Cart removals
    buys as buy_all,  -- Purchases
    adds + rems + buys as total_event_cnt,  -- Additions, removals and purchases together
    searches as search_cnt,  -- Searches
    buy_days as uniq_buy_days,  -- Days with a purchase
    {{ ratio('add_sum', 'priced_adds') }} as avg_price_add,  -- Mean price of cart additions
    {{ ratio('rem_sum', 'priced_rems') }} as avg_price_rem,  -- Mean price of cart removals
    {{ ratio('buy_sum', 'priced_buys') }} as avg_price_bucket_buy,  -- Mean price of purchases
    max_price as max_price_buy,  -- Price of the dearest purchase
    min_price as min_price_buy,  -- Price of the cheapest purchase
    max_price - min_price as price_spread_buy,  -- Dearest purchase less the cheapest
    add_sum as add_price_sum,  -- Summed prices of cart additions
    buy_sum as buy_price_sum,  -- Summed prices of purchases
    hi_sum as buy_volume_hi,  -- Summed prices of dear purchases (above the shop's 80th percentile)
    lo_sum as buy_volume_lo,  -- Summed prices of cheap purchases (below the shop's 20th percentile)
    rem_sum as rem_price_sum,  -- Summed prices of cart removals
    visits as page_visit_cnt,  -- Page visits
    {{ ratio('visits', 'buys') }} as page_per_buy,  -- Page visits per purchase
    urls as uniq_url_cnt,  -- Distinct pages visited
    max_buy_age - min_buy_age as duration_days,  -- Days from the first purchase to the last
    buys / (duration_days + 1) as buy_freq_per_day,  -- Purchases per day, from the first purchase's day to the last's
    (adds + rems) / (max_cart_age - min_cart_age + 1) as cart_action_freq_per_day,  -- Cart changes per day, from the first one's day to the last's
    {{ ratio('adds', 'total_event_cnt') }} as cart_ctr,  -- Additions' share of additions, removals and purchases
    {{ ratio('rems', 'adds') }} as remove_rate,  -- Removals per addition
    {{ ratio('buys', 'adds') }} as conv_rate,  -- Purchases per addition
    {{ ratio('adds - rems', 'adds') }} as net_cart_ratio,  -- Share of additions that were not removed
    remove_rate as cart_repeat_rate,  -- Removals per addition (the paper lists it twice)
    {{ ratio('adds', 'searches') }} as search_to_add,  -- Additions per search
    {{ ratio('buys', 'searches') }} as search_to_buy,  -- Purchases per search
    hi_buys as hi_price_buy_cnt,  -- Dear purchases
    lo_buys as lo_price_buy_cnt,  -- Cheap purchases
    {{ ratio('hi_buys', 'buys') }} as hi_price_share,  -- Share of purchases that are dear
    {{ ratio('lo_buys', 'buys') }} as lo_price_share,  -- Share of purchases that are cheap
    {{ ratio('hi_sum', 'buy_sum') }} as buy_volume_hi_share,  -- Dear purchases' share of the summed prices
    {{ ratio('lo_sum', 'buy_sum') }} as buy_volume_lo_share,  -- Cheap purchases' share of the summed prices
    {{ ratio('lo_buys', 'hi_buys') }} as lo_hi_buy_ratio,  -- Cheap purchases per dear one
    {{ ratio('skus', 'buys') }} as uniq_sku_per_buy,  -- Distinct items per purchase
    {{ ratio('skus', 'buy_days') }} as uniq_sku_per_day,  -- Distinct items per day with a purchase
    {{ ratio('categories', 'buys') }} as uniq_cat_per_buy,  -- Distinct categories per purchase
    {{ ratio('categories', 'buy_days') }} as uniq_cat_per_day,  -- Distinct categories per day with a purchase
from totals
