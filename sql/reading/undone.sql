{% set UNDONE = "cancel|cancell?ed|cancell?ation|refund|refunded|return|returned|void|voided|failed" %}
{% set STANDING = "partial|partially|partly|not?|non|requested|denied|rejected" %}
case when false
{% for column, holds in columns %}
    {% set text = "lower(trim(cast(%s as varchar)))" % column %}
    {% if holds == "flag" %}
    or {{ text }} in ('true', 't', 'yes', 'y', '1', '1.0', 'cancelled', 'canceled', 'refunded', 'returned')
    {% elif holds == "time" %}
    {# Databases write "never" as 0000-00-00, 1900-01-01, 1970-01-01 or 9999-12-31. #}
    or (regexp_matches({{ text }}, '[1-9]') and not regexp_matches({{ text }}, '(^|\D)(0001|1899|1900|1970|9999)([-/. ]|$)'))
    {% else %}
    or (
        regexp_matches({{ text }}, '(^|[^a-z])({{ UNDONE }})([^a-z]|$)')
        and not regexp_matches({{ text }}, '(^|[^a-z])({{ STANDING }})([^a-z]|$)')
    )
    {% endif %}
{% endfor %}
then 1 end
