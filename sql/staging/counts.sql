-- One row per kind: the events of the profiled clients.
{% from 'macros.sql' import not_a_bot %}
select kind, count(*)
from past
where client < {{ profiled }} and {{ not_a_bot() }}
group by kind
