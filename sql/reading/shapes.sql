{% import "reading/values.sql" as values %}
-- One row per role and way of writing a value, with an example, the commonest first.
with distinct_values as (
    select role, value, count(*) as n
    from ({{ query }})
    where value is not null
    group by role, value
),

shaped as (
    select
        *,
        case
            when role in {{ values.list_of(ids) }} then ''
            when role = 'event' then value
            when role = 'time' then regexp_replace(value, '\d', '9', 'g')
            -- 0.125 can't have thousands, and 1.125 can.
            else regexp_replace(regexp_replace(value, '^(\D*)0', '\1o'), '\d', '9', 'g')
        end as shape,
        case
            when role in {{ values.list_of(ids) }} then case
                when {{ values.integer("value") }} is not null then 'integer'
                when regexp_full_match(value, '\d([.,]\d+)?[eE]\+\d+') then 'rounded'
                else 'text'
            end
            when role <> 'time' or not regexp_matches(value, '^\D*\d\d?[-/.]') then ''
            when regexp_matches(value, '^\D*(1[3-9]|2\d|3[01])\D+(0?[1-9]|1[0-2])\D') then 'day'
            when regexp_matches(value, '^\D*(0?[1-9]|1[0-2])\D+(1[3-9]|2\d|3[01])\D') then 'month'
            when regexp_matches(value, '^\D*(0?[1-9]|1[0-2])\D+(0?[1-9]|1[0-2])\D') then 'either'
            else ''
        end as hint
    from distinct_values
)

select role, hint, max(value) as example, sum(n) as n
from shaped
group by role, shape, hint
qualify row_number() over (partition by role order by sum(n) desc, example) <= {{ most }}
order by n desc, role, example
