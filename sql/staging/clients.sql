-- One row per client, numbered from 0: the profiled ones, then the others, most active first.
{% from 'macros.sql' import before %}
{% if listed %}
with profiled as (
    select client_id::{{ id_type }} as client_id, min(position) as position
    from listed_clients
    group by all
),

others as (
    select client as client_id, count(*) filter (kind in ('product_buy', 'add_to_cart')) as activity
    from events
    anti join profiled on client = client_id
    where {{ before(cutoff) }} and kind in ({{ others_kinds | map('literal') | join(', ') or 'null' }})
    group by client
)

select (row_number() over (order by position) - 1)::int as client, client_id, true as profiled
from profiled
union all
select ((select count(*) from profiled) + row_number() over (order by activity desc, client_id) - 1)::int, client_id, false
from others
{% else %}
select (row_number() over (order by client_id) - 1)::int as client, client_id, true as profiled
from (select distinct client as client_id from events where {{ before(cutoff) }})
{% endif %}
