-- One row per client: purchase, recency, repurchase, cart and price rules. Prices are buckets; spend is money.
{% from 'macros.sql' import ratio %}
{% set periods = [7, 14, 28, 56] %}
{% macro variance(column, test) %}
{{ ratio('count(%s) filter (%s) * sum(%s::bigint * %s) filter (%s) - sum(%s) filter (%s) * sum(%s) filter (%s)' % (column, test, column, column, test, column, test, column, test), 'count(%s) filter (%s) ^ 2' % (column, test)) }}
{%- endmacro %}
with everyone as (
    select range::int as client from range({{ clients }})
),

item_events as (
    select
        *,
        kind = 'product_buy' as buy,
        kind = 'add_to_cart' as cart,
        kind in ('product_buy', 'refund') as paid
    from history
    where kind in ('product_buy', 'add_to_cart', 'remove_from_cart', 'refund')
),

totals as (
    select
        client,
        count(*) filter (buy) as rule_purchases,  -- Purchases
        coalesce(sum(amount) filter (paid), 0) as rule_spend,  -- Spend less refunds
        count(distinct coalesce(order_id, ts::varchar)) filter (buy) as rule_orders,  -- Orders, or moments of buying where there are no order ids
        {{ ratio('rule_purchases', 'rule_orders') }} as rule_lines_per_order,  -- Purchases per order
        {{ ratio('rule_spend', 'rule_orders') }} as rule_spend_per_order,  -- Spend per order
        {{ ratio('count(*) filter (paid and not buy)', 'rule_purchases') }} as rule_refund_rate,  -- Refunds per purchase
        {{ ratio('count(*) filter (buy and isodow(ts) >= 6)', 'rule_purchases') }} as rule_weekend_share,  -- Share of purchases made at weekends
        {{ ratio('count(*) filter (buy and hour(ts) >= 18)', 'rule_purchases') }} as rule_evening_share,  -- Share of purchases made from 18:00
        min(age_days) filter (buy) as rule_days_since_purchase,  -- Days since the last purchase
        max(age_days) filter (buy) as rule_days_since_first_purchase,  -- Days since the first purchase
        avg(age_days) filter (buy) as rule_mean_purchase_age,  -- Mean age of purchases, in days
        {{ ratio('rule_days_since_first_purchase - rule_days_since_purchase', 'count(distinct age_days) filter (buy) - 1') }} as rule_mean_gap,  -- Mean days between days with a purchase
        {{ ratio('rule_days_since_purchase', 'rule_mean_gap') }} as rule_overdue,  -- Days since the last purchase, in mean gaps
        count(*) filter (cart) as rule_additions,  -- Cart additions
        count(*) filter (kind = 'remove_from_cart') as rule_removals,  -- Cart removals
        min(age_days) filter (cart) as rule_days_since_addition,  -- Days since the last cart addition
        {% for name, words in [('buy', 'purchases'), ('cart', 'cart additions')] %}
        avg(price) filter ({{ name }}) as rule_{{ name }}_price_mean,  -- Mean price of {{ words }}
        {{ variance('price', name) }} as rule_{{ name }}_price_variance,  -- Variance of the prices of {{ words }}
        min(price) filter ({{ name }}) as rule_{{ name }}_price_min,  -- Least price among {{ words }}
        max(price) filter ({{ name }}) as rule_{{ name }}_price_max,  -- Greatest price among {{ words }}
        {% endfor %}
        {% for days in periods %}
        count(*) filter (buy and age_days < {{ days }}) as rule_purchases_{{ days }}d,  -- Purchases in the last {{ days }} days
        coalesce(sum(amount) filter (paid and age_days < {{ days }}), 0) as rule_spend_{{ days }}d,  -- Spend less refunds in the last {{ days }} days
        avg(age_days) filter (buy and age_days < {{ days }}) as rule_mean_purchase_age_{{ days }}d,  -- Mean age of the last {{ days }} days' purchases
        avg(price) filter (buy and age_days < {{ days }}) as rule_price_mean_{{ days }}d,  -- Mean price of the last {{ days }} days' purchases
        count(*) filter (cart and age_days < {{ days }}) as rule_additions_{{ days }}d,  -- Cart additions in the last {{ days }} days
        {% endfor %}
    from everyone
    left join item_events using (client)
    group by client
),

{% for column in ['item', 'category'] %}
per_{{ column }} as (
    select
        client,
        count(distinct age_days) filter (buy) as buying_days,
        min(ts) filter (cart) as first_added,
        max(ts) filter (cart) as last_added,
        max(ts) filter (buy) as last_bought,
        max(ts) filter (kind = 'remove_from_cart') as last_removed
    from item_events
    where {{ column }} is not null
    group by client, {{ column }}
),

{{ column }}_rules as (
    select
        client,
        count(*) filter (buying_days > 0) as rule_{{ column }}_bought,  -- Distinct {{ column }} ids bought
        {{ ratio('count(*) filter (buying_days > 1)', 'rule_%s_bought' % column) }} as rule_{{ column }}_repurchase_rate,  -- Share of bought {{ column }} ids bought on more than one day
        coalesce(max(buying_days), 0) as rule_{{ column }}_most_repeats,  -- Most days on which one {{ column }} was bought
        count(first_added) as rule_{{ column }}_added,  -- Distinct {{ column }} ids added to the cart
        {{ ratio('count(*) filter (last_bought >= first_added)', 'rule_%s_added' % column) }} as rule_{{ column }}_cart_conversion,  -- Share of added {{ column }} ids bought afterwards
        count(*) filter (last_added > coalesce(greatest(last_bought, last_removed), '-infinity')) as rule_{{ column }}_left_in_cart,  -- Distinct {{ column }} ids added and since neither bought nor removed
    from everyone
    left join per_{{ column }} using (client)
    group by client
){{ ',' if not loop.last }}
{% endfor %}

from totals
left join item_rules using (client)
left join category_rules using (client)
