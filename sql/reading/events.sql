{% import "reading/values.sql" as values %}
{% set own_amounts = amounts | select("in", columns) | list %}
{% set integer_ids = ids | select("in", columns) | reject("in", formats.text_ids) | list %}
{% set parsed_roles = ["time", "event"] + integer_ids + own_amounts %}
{% macro is_given(role) %}{{ values.is_given(role, columns[role].form) }}{% endmacro %}
{% macro value(role, type) %}{{ role ~ "_value" if role in columns else "cast(null as " ~ type ~ ")" }}{% endmacro %}
{# Not `and`, whose sides DuckDB may swap. #}
{% macro is_unread(role) %}if({{ role }}_value is null, {{ is_given(role) }}, false){% endmacro %}
{% macro event(x, otherwise) %}
    case {{ x }} {% for name, kind in formats.kinds.items() %}when {{ name | literal }} then {{ kind | literal }} {% endfor %}

    else {{ otherwise }} end
{% endmacro %}
-- One canonical row per source row. A row that can't be used has the reason as its kind, and the value at fault
-- as its query: so one pass both writes the events and accounts for the rest.
with parsed as (
    select
        *,
        {% if columns.time.name.upper().rstrip(") ").endswith(("UTC", "GMT")) %}
        {# The zone is in the column's name, as in `Date (UTC)`. #}
        {{ values.time(columns.time.form, formats.times, "UTC") }} as time_utc,
        {{ values.local("time_utc", timezone) }} as time_value,
        {% else %}
        {{ values.time(columns.time.form, formats.times, timezone) }} as time_value,
        {% endif %}
        {% for role in integer_ids %}
        {{ values.id(role, columns[role].form) }} as {{ role }}_value,
        {% endfor %}
        {% for role in own_amounts %}
        {{ values.number(role, columns[role].form, formats, numbers) }} as {{ role }}_value,
        {% endfor %}
        {% for role in columns if role not in parsed_roles %}
        {{ values.mostly_clean_text(role, columns[role].form) }} as {{ role }}_value,
        {% endfor %}
        {% if mapped.whole %}
        {{ mapped.whole[1] | literal }} as event_value,
        {% elif formats.kinds %}
        {{ event("cast(event_raw as varchar)", event(values.trimmed("event", columns.event.form), "null")) }} as event_value,
        {% else %}
        cast(null as varchar) as event_value,
        {% endif %}
    from ({{ values.raw(mapped) }})
),

{% set is_negative %}(false{% for role in own_amounts %} or {{ role }}_value < 0{% endfor %}){% endset %}
{# A refund of money alone, for which no goods came back. #}
{% set is_money_back = "(quantity_value = 0 and (total_value < 0 or total_value > 0 and event_value = 'refund'))"
    if "quantity" in columns and "total" in columns else "false" %}
judged as (
    select
        *,
        case
            when if(client_value is null, not {{ is_given("client") }}, false)
                then if(trim(concat({{ columns | join("_raw, ") }}_raw)) = '', 'empty row', '{{ no_client }}')
            when time_value is null then case
                when regexp_full_match(concat(client_raw, time_raw), '(?i)\W*((grand |sub)?totals?|sum)\W*') then 'row of totals'
                when not {{ is_given("time") }} then 'no time'
                when trim(cast(time_raw as varchar)) = {{ columns.time.name | replace("+", " ") | literal }} then 'repeated header'
                else '{{ unread }}time'
            end
            {% for role in integer_ids if columns[role].form != "integer" %}
            when {{ is_unread(role) }} then '{{ unread }}{{ role }}'
            {% endfor %}
            {% if not mapped.whole %}
            when event_value is null then if(not {{ is_given("event") }}, 'no event name', '{{ unread }}event')
            {% endif %}
            {% if mapped.whole or "ignore" in formats.kinds.values() %}
            when event_value = 'ignore' then 'ignored with --event'
            {% endif %}
            when time_value not between timestamp '1980-01-01' and timestamp '2069-12-31 23:59:59.999999'
                -- A spreadsheet's day number passes for an epoch in 1970, and is no stray date.
                then if(regexp_full_match(cast(time_raw as varchar), '[3-6]\d{4}([.,]\d+)?'), '{{ unread }}time', {{ implausible | literal }})
            {% for role in own_amounts if columns[role].form == "text" %}
            when {{ is_unread(role) }} then '{{ unread }}{{ role }}'
            {% endfor %}
            {% if "quantity" in columns %}
            when quantity_value = 0 and event_value in ('product_buy', 'refund') and {{ is_money_back }} is not true
                then 'quantity is zero'
            {% endif %}
            {% if "status" in columns %}
            -- With no time of its own, the refund can only cancel its purchase out.
            when event_value = 'product_buy' and status_raw is not null and {{ is_negative }} is not true
                then 'order cancelled or refunded'
            {% endif %}
        end as reason,
        {% if "quantity" in columns %}
        case when quantity_value <> 0 then abs(quantity_value) else 1 end as units
        {% elif "price" in columns and "total" in columns %}
        case when price_value <> 0 and total_value <> 0 then abs(total_value / price_value) else 1 end as units
        {% else %}
        cast(1 as double) as units
        {% endif %}
    from parsed
)

select
    client_value as client,
    time_value as ts,
    case
        when reason is not null then reason
        when {{ is_negative }} then case
            when event_value = 'product_buy' then 'refund'
            when event_value = 'add_to_cart' and {{ value("quantity", "double") }} < 0 then 'remove_from_cart'
            else event_value
        end
        else event_value
    end as kind,
    {% for role in ["order", "item", "category", "name", "url"] if role in columns %}
    {{ role }}_value as {{ "order_id" if role == "order" else role }},
    {% endfor %}
    {% if "total" in columns %}
    abs(coalesce(if({{ is_money_back }}, null, {{ value("price", "double") }}), total_value / units)) as price,
    {% elif own_amounts %}
    abs({{ value("price", "double") }}) as price,
    {% endif %}
    {% if own_amounts %}
    units as quantity,
    {% endif %}
    case when reason is null then {{ value("query", "varchar") }} else case reason
        {% for role in parsed_roles if role in columns %}
        when '{{ unread }}{{ role }}' then {{ values.trimmed(role, columns[role].form) }}
        {% endfor %}
        when {{ implausible | literal }} then cast(time_raw as varchar)
    end end as query
from judged
-- Anonymous rows are common. Counted here in passing, they cost no second pass to remove.
where if(reason = '{{ no_client }}', nextval('{{ counter }}') < 0, true)
