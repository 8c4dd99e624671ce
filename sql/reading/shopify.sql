{% macro filled(name) %}nullif(trim(cast({{ found[name].sql }} as varchar)), ''){% endmacro %}
(
    -- One row per line of an order, and another, a refund, at the time that the order was cancelled.
    with lines as (
        select
            *,
            -- Only an order's first line has the order's own fields.
            {% for name in of_order %}
            coalesce(
                {{ filled(name) }},
                case when {{ filled("name") }} is not null then max({{ filled(name) }}) over (partition by {{ filled("name") }}) end
            ) as order_{{ name }},
            {% endfor %}
            {% for name in ("cancelledat", "financialstatus") if name not in of_order %}
            cast(null as varchar) as order_{{ name }},
            {% endfor %}
            coalesce({{ filled("lineitemsku") if "lineitemsku" in found else "null" }}, {{ filled("lineitemname") }}) as line_item
        from {{ table.sql }}
    )

    select
        *,
        case when line_event = 'order' then order_createdat else order_cancelledat end as line_time,
        case when order_cancelledat is null then order_financialstatus end as line_status
    from (
        select *, unnest(case when order_cancelledat is null then ['order'] else ['order', 'cancellation'] end) as line_event
        from lines
    )
)
