{% import "reading/values.sql" as values %}
-- The first rows' values, by role.
select
    unnest([{{ roles | map("literal") | join(", ") }}]) as role,
    unnest([{% for role in roles %}{{ values.text(role, columns[role].form) }}, {% endfor %}]) as value
from ({{ values.raw(mapped) }} limit {{ rows }})
{% if "client" in columns %}
-- A footer or a repeated header says nothing about how the events are written.
where {{ values.is_given("client", columns.client.form) }} and regexp_matches(cast(time_raw as varchar), '\d')
{% endif %}
