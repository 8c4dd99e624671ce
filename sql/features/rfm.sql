-- One row per client. A client who never did a thing last did it {{ never }} days ago, before the fitted history began.
{% set kinds = [('buy', 'product_buy', 'purchase'), ('add', 'add_to_cart', 'cart addition'), ('rem', 'remove_from_cart', 'cart removal'), ('visit', 'page_visit', 'page visit'), ('search', 'search_query', 'search')] %}
with days as (
    select client, kind, age_days, count(*) as events, sum(amount) as amount
    from history
    group by all
),

distinct_values as (
    select client, count(distinct item) as skus, count(distinct category) as categories,
        count(distinct query) as queries, count(distinct url) as urls
    from history
    where kind != 'refund'
    group by client
)

select
    client,
    {% for short, kind, words in kinds %}
    coalesce(min(age_days) filter (kind = '{{ kind }}'), {{ never }}) as days_since_last_{{ short }},  -- Days since the last {{ words }}
    coalesce(max(age_days) filter (kind = '{{ kind }}'), {{ never }}) as days_since_first_{{ short }},  -- Days since the first {{ words }}
    coalesce(sum(events) filter (kind = '{{ kind }}'), 0) as {{ short }}_events,  -- Count of every {{ words }}
    {% endfor %}
    {% for short, kind, words in kinds[:3] %}
    coalesce(sum(amount) filter (kind = '{{ kind }}'), 0) as {{ short }}_money,  -- Value of every {{ words }}
    {% endfor %}
    coalesce(sum(amount) filter (kind in ('product_buy', 'refund')), 0) as net_spend,  -- Spend less refunds
    coalesce(min(age_days) filter (kind != 'refund'), {{ never }}) as days_since_last_event,  -- Days since the last event
    coalesce(max(age_days) filter (kind != 'refund'), {{ never }}) as days_since_first_event,  -- Days since the first event
    count(*) filter (kind = 'product_buy') as buying_days,  -- Days with a purchase
    count(distinct age_days) filter (kind != 'refund') as active_days,  -- Days with an event
    count(distinct age_days // 7) filter (kind != 'refund') as active_weeks,  -- Weeks with an event
    {% for name in ['skus', 'categories', 'queries', 'urls'] %}
    coalesce(any_value({{ name }}), 0) as distinct_{{ name }},  -- Distinct {{ name }}
    {% endfor %}
from (select range::int as client from range({{ clients }}))
left join days using (client)
left join distinct_values using (client)
group by client
