{% macro parameter(key) %}
list_filter(parameters, lambda parameter: parameter.key = '{{ key }}')[1].value.string_value
{%- endmacro %}
{# The casts go by name, and so supply the fields that an export as JSON leaves out. #}
(
    -- One row per item of an event, or per event where it has none.
    with events as (
        select
            * exclude ({{ nested | map("identifier") | join(", ") }}),
            cast(event_params as struct(key varchar, value struct(string_value varchar, int_value varchar))[]) as parameters,
            {{ parameter("page_location") }} as page_location,
            {{ parameter("search_term") }} as search_term,
            {{ "json_extract_string(to_json(ecommerce), 'transaction_id')" if "ecommerce" in nested else "null" }} as transaction_id,
            cast(
                {{ "items" if "items" in nested else "null" }}
                as struct(item_id varchar, item_name varchar, item_category varchar, price double, quantity double)[]
            ) as lines
        from {{ table.sql }}
    )

    select *, coalesce(nullif(nullif(line.item_id, '(not set)'), ''), line.item_name) as item_key
    from (select *, unnest(case when len(lines) > 0 then lines else [null] end) as line from events)
)
