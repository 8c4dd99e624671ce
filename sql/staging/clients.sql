-- One row per client, numbered from 0: the profiled ones, then the others, most active first.
{% from 'macros.sql' import before %}
with
{% if listed %}
listed as (
    select client_id::{{ id_type }} as client_id, min(position) as position
    from listed_clients
    group by all
),

counted as (
    select client as client_id, count(*) as events
    from events
    semi join listed on client = client_id
    where {{ before(cutoff) }}
    group by client
),

profiled as (
    select client_id, position, coalesce(events, 0) as events
    from listed
    left join counted using (client_id)
),

others as (
    select client as client_id, count(*) filter (kind in ('product_buy', 'add_to_cart')) as activity
    from events
    anti join listed on client = client_id
    where {{ before(cutoff) }} and kind in ({{ others_kinds | map('literal') | join(', ') or 'null' }})
    group by client
)
{% else %}
profiled as (
    select client as client_id, client as position, count(*) as events
    from events
    where {{ before(cutoff) }}
    group by client
)
{% endif %}

select
    (row_number() over earlier - 1)::int as client,
    client_id,
    true as profiled,
    events > greatest({{ bot_events }}, {{ bot_medians }} * (select median(events) from profiled where events > 0)) as bot,
    (sum(events + {{ client_weight }}) over earlier // {{ shard_events }})::int as shard
from profiled
window earlier as (order by position rows unbounded preceding)
{% if listed %}
union all
select
    ((select count(*) from listed) + row_number() over (order by activity desc, client_id) - 1)::int,
    client_id,
    false,
    activity > {{ bot_events }},
    -1
from others
{% endif %}
