{% import "reading/values.sql" as values %}
-- One row per reason to skip a row, and per unknown event name, with an example of the values at fault.
select kind, count(*), min(query) as example
from {{ rows }}
where kind not in {{ values.list_of(used) }}
group by kind, case when kind = {{ unknown_event | literal }} then query end
order by kind, example
