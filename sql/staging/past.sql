-- The events before the cutoff, with clients by number.
{% from 'macros.sql' import before %}
select clients.client, shard, events.* exclude (client)
from {{ events }} as events
join clients on events.client = clients.client_id
where {{ before(cutoff) }} and profiled
{% if others_kinds %}
-- Not `or`, which would join every event with every client.
union all
select clients.client, shard, events.* exclude (client)
from {{ events }} as events
join clients on events.client = clients.client_id
where {{ before(cutoff) }} and not profiled and kind in ({{ others_kinds | map('literal') | join(', ') }})
{% endif %}
