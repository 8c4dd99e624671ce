{# The one place that compares a timestamp with a cutoff. #}
{% macro before(cutoff) %}ts < {{ cutoff | literal }}::timestamp{% endmacro %}

{# 63 bits that stay the same across DuckDB versions, which hash() does not promise. Null for null. #}
{% macro stable_hash(text) %}(md5_number_lower({{ text }}) >> 1)::bigint{% endmacro %}

{% macro not_a_bot() %}client not in (select client from clients where bot){% endmacro %}

{% macro ratio(top, bottom) %}({{ top }}) / nullif({{ bottom }}, 0){% endmacro %}

{# How many of the ascending edges lie below a value. #}
{% macro rank_among(edges, value) %}len(list_filter({{ edges }}::double[], lambda edge: edge < {{ value }})){% endmacro %}

{# A price as 0..99. Without edges, prices are buckets already. #}
{% macro bucket(price, edges) %}
case when {{ price }} is not null then {{ rank_among(edges, price) if edges is not none else 'least(' ~ price ~ ', 99)' }} end::smallint
{%- endmacro %}
