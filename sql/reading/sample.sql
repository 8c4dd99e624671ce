{% import "reading/values.sql" as values %}
{% set are_events = "client" in mapped.columns %}
-- The first rows' values, by role.
select
    unnest([{{ roles | map("literal") | join(", ") }}]) as role,
    unnest([{{ roles | join("_text, ") }}_text]) as value
from ({{ values.texts(mapped, (roles + ["client", "time"]) | unique if are_events else roles, nulls) }} limit {{ rows }})
{% if are_events %}
-- A footer or a repeated header says nothing about how the events are written.
where client_text is not null and regexp_matches(time_text, '\d')
{% endif %}
