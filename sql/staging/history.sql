-- `history`: the chosen clients' events, renumbered from 0, as the catalog describes them.
-- An item that the catalog lacks is described by its own row alone, so that no client depends on another.
{% from 'macros.sql' import bucket %}
{% macro described(condition, has_items=true) %}
{% macro known(column, type) %}{{ 'items.' ~ column if has_items else 'null::' ~ type }}{% endmacro %}
select
    {{ 'e.client - %d' % first if contiguous else 'chosen.position' }} as client,
    ts,
    ({{ cutoff | literal }}::date - ts::date - 1)::int as age_days,  -- 0 on the day before the cutoff
    kind,
    order_id,
    e.item::varchar as item,
    {{ known('rank', 'int') }} as rank,
    coalesce({{ known('category', 'varchar') }}, e.category) as category,
    coalesce({{ known('name', 'varchar') }}, e.name) as name,
    coalesce({{ known('price', 'smallint') }}, {{ bucket('e.price', price_edges) }}) as price,
    -- Decimal, because a sum of doubles depends on the order of rows.
    try_cast(coalesce(e.price, {{ known('unit_price', 'double') }}) * quantity * if(kind = 'refund', -1, 1) as decimal(18, 4)) as amount,
    url,
    query
from past as e
{% if not contiguous %}
join chosen on chosen.client = e.client
{% endif %}
{% if has_items %}
left join items on e.item::varchar = items.item
{% endif %}
where e.client between {{ first }} and {{ last }} and {{ condition }}
{% if kinds %}
    and kind in ({{ kinds | map('literal') | join(', ') }})
{% endif %}
{% endmacro %}
{% if in_place %}
-- Most events name no item. A query reads the few columns of those that it needs faster than all could be copied.
create temp table item_events as {{ described('e.item is not null') }};
create temp view history as from item_events union all {{ described('e.item is null', has_items=false) }}
{% else %}
create temp table history as {{ described('true') }}
{% endif %}
