{% import "reading/values.sql" as values %}
{% set own_ids = ids | select("in", columns) | list %}
{% set own_amounts = amounts | select("in", columns) | list %}
{% macro or_null(role, type) %}{{ role ~ "_" ~ ("text" if type == "varchar" else "value") if role in columns else "cast(null as " ~ type ~ ")" }}{% endmacro %}
{% macro id(role) %}{{ or_null(role, "varchar" if role in formats.text_ids else "bigint") }}{% endmacro %}
-- One canonical row per source row. A row that can't be used has the reason as its kind, no time, and the value
-- at fault as its query: so one pass both writes the events and accounts for the rest.
with texts as ({{ values.texts(mapped, columns, nulls) }}),

parsed as (
    select
        *,
        {{ values.time(columns.time.form, formats.times, timezone) }} as time_value,
        {% for role in own_ids if role not in formats.text_ids %}
        {% if columns[role].form == "integer" %}
        cast({{ role }}_raw as bigint) as {{ role }}_value,
        {% else %}
        {{ values.integer(role ~ "_text") }} as {{ role }}_value,
        {% endif %}
        {% endfor %}
        {% for role in own_amounts %}
        {{ values.number(role, columns[role].form, formats, numbers) }} as {{ role }}_value,
        {% endfor %}
        {% if mapped.whole %}
        {{ mapped.whole[1] | literal }} as event_value,
        {% elif formats.kinds %}
        case event_text
            {% for value, kind in formats.kinds.items() %}
            when {{ value | literal }} then {{ kind | literal }}
            {% endfor %}
        end as event_value,
        {% else %}
        cast(null as varchar) as event_value,
        {% endif %}
    from texts
),

{% set is_negative %}(false{% for role in own_amounts %} or {{ role }}_value < 0{% endfor %}){% endset %}
judged as (
    select
        *,
        case
            when client_{{ "raw" if columns.client.form == "integer" else "text" }} is null then
                case when coalesce({{ columns | join("_text, ") }}_text) is null then 'empty row' else 'no client' end
            when time_value is null then case
                when time_text is null then 'no time'
                when client_text = {{ columns.client.name | literal }} then 'repeated header'
                else '{{ unread }}time'
            end
            {% for role in own_ids if role not in formats.text_ids and columns[role].form != "integer" %}
            when {{ role }}_value is null and {{ role }}_text is not null then '{{ unread }}{{ role }}'
            {% endfor %}
            {% if not mapped.whole %}
            when event_value is null then case when event_text is null then 'no event name' else '{{ unread }}event' end
            {% endif %}
            when event_value = 'ignore' then 'ignored with --event'
            when time_value < timestamp '1980-01-01' or time_value >= timestamp '2070-01-01' then {{ implausible | literal }}
            {% for role in own_amounts if columns[role].form == "text" %}
            when not isfinite(coalesce({{ role }}_value, 'nan')) and {{ role }}_text is not null then '{{ unread }}{{ role }}'
            {% endfor %}
            {% if "quantity" in columns %}
            when quantity_value = 0 and event_value in ('product_buy', 'refund') then 'quantity is zero'
            {% endif %}
            {% if "status" in columns %}
            -- With no time of its own, the refund can only cancel its purchase out.
            when event_value = 'product_buy' and lower(status_text) in {{ values.list_of(undone) }}
                and {{ is_negative }} is not true then 'order cancelled or refunded'
            {% endif %}
        end as reason
    from parsed
)

{% set quantity = "coalesce(abs(nullif(quantity_value, 0)), 1.0)" if "quantity" in columns else "cast(1 as double)" %}
select
    {{ id("client") }} as client,
    case when reason is null then time_value end as ts,
    coalesce(reason, case
        when {{ is_negative }} and event_value = 'product_buy' then 'refund'
        {% if "quantity" in columns %}
        when quantity_value < 0 and event_value = 'add_to_cart' then 'remove_from_cart'
        {% endif %}
        else event_value
    end) as kind,
    {{ or_null("order", "varchar") }} as order_id,
    {{ id("item") }} as item,
    {{ or_null("category", "varchar") }} as category,
    {{ or_null("name", "varchar") }} as name,
    abs(coalesce({{ or_null("price", "double") }}, {{ or_null("total", "double") }} / {{ quantity }})) as price,
    {{ quantity }} as quantity,
    {{ id("url") }} as url,
    case
        when reason is null then {{ or_null("query", "varchar") }}
        {% for role in own_ids + own_amounts + ["event"] if role in columns %}
        when reason = '{{ unread }}{{ role }}' then {{ role }}_text
        {% endfor %}
        else time_text
    end as query
from judged
