-- One row per client, target, kind of event and day.
with {% include 'pairs/with_pages.sql' %},

met as (
    select client, list_position({{ kinds | list }}, kind) - 1 as kind, age_days, item, category, price
    from viewed
    where kind in ({{ kinds | map('literal') | join(', ') }}) and age_days < {{ days }}
        and (kind = 'product_buy' or item is not null or category is not null)
),

hits as (
    select client, 0 as target, kind, age_days from met
    {% for family, column in [('category', 'category'), ('sku', 'item'), ('price', 'price::varchar')] %}
    union all
    select client, target, kind, age_days from met join pair_targets on family = '{{ family }}' and id = met.{{ column }}
    {% endfor %}
)

select client, target::int as target, kind::tinyint as kind, age_days, count(*)::float as events
from hits
group by all
order by client, target, kind, age_days
