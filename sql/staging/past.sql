-- The events before the cutoff, with clients by number.
{% from 'macros.sql' import before %}
select clients.client, events.* exclude (client)
from events
join clients on events.client = clients.client_id
where {{ before(cutoff) }} and (profiled or kind in ({{ others_kinds | map('literal') | join(', ') or 'null' }}))
