{# Macros that turn a source column into text, ids, numbers and times. Each tries the cheap, usual case first. #}

{% macro list_of(values) %}({{ values | map("literal") | join(", ") }}){% endmacro %}

{# Trimmed text, with null for a missing value. Past the digits that a float holds, it keeps its exponent. #}
{% macro text(column, nulls) %}
{% set x = column.sql %}
{% if column.form in ("single", "double") %}
    case
        when not isfinite({{ x }}) then null
        when abs({{ x }}) >= {{ 2 ** 24 if column.form == "single" else 2 ** 53 }} then printf('%.16e', {{ x }})
        when {{ x }} = trunc({{ x }}) then cast(cast({{ x }} as bigint) as varchar)
        else cast({{ x }} as varchar)
    end
{% elif column.form == "text" %}
{% set x = "cast(" ~ x ~ " as varchar)" %}
{% set trimmed = "trim(" ~ x ~ ", ' ' || chr(9) || chr(160))" %}
    case
        when {{ x }} < '!' or suffix({{ x }}, ' ') or suffix({{ x }}, chr(160))
            then case when {{ trimmed }} not in {{ list_of(nulls) }} then {{ trimmed }} end
        when not list_contains([{{ nulls | map("literal") | join(", ") }}], {{ x }}) then {{ x }}
    end
{% else %}
    cast({{ x }} as varchar)
{% endif %}
{% endmacro %}

{# Each role twice: as it is stored, in ROLE_raw, and as text, in ROLE_text. The macros below read those. #}
{% macro texts(mapped, roles, nulls) %}
    select
        {% for role in roles %}
        {{ mapped.columns[role].sql }} as {{ role }}_raw,
        {{ text(mapped.columns[role], nulls) }} as {{ role }}_text,
        {% endfor %}
    from {{ mapped.table.sql }}
{% endmacro %}

{# The int64 that prints as this text, or as this text without a float's `.0`. So 007 and +7 have none. #}
{% macro integer(x) %}
    case
        when cast(try_cast({{ x }} as bigint) as varchar) = {{ x }} then try_cast({{ x }} as bigint)
        when regexp_full_match({{ x }}, '(0|-?[1-9]\d*)(\.0+|,00?)') then try_cast(split_part(replace({{ x }}, ',', '.'), '.', 1) as bigint)
    end
{% endmacro %}

{# A 32-bit 2.55 goes through its text, or it would become 2.549999952. #}
{% macro number(role, form, formats, numbers) %}
{% set x, marks = role ~ "_text", formats.marks %}
{% if form == "single" %}
    cast({{ x }} as double)
{% elif form in ("integer", "exact", "double") %}
    case when isfinite(cast({{ role }}_raw as double)) then cast({{ role }}_raw as double) end
{% else %}
    coalesce(
        {% if marks[:1] == ["."] %}
        case when {{ x }} < ':' then try_cast({{ x }} as double) end
        {% else %}
        case when {{ x }} < ':' and not contains({{ x }}, '.')
            then try_cast({{ "replace(" ~ x ~ ", ',', '.')" if marks else x }} as double) end
        {% endif %}
        {% set bare = "regexp_replace(" ~ x ~ ", " ~ numbers.DECORATION | literal ~ ", '', 'g')" %}
        {% for mark in (marks or [none]) if role in formats.decorated %}
        , case when regexp_full_match({{ bare }}, {{ numbers.pattern(mark) | literal }}) then
            try_cast(
                replace(regexp_replace({{ bare }}, '^[^\d.,]|[-)]$|[{{ "." if mark == "," else "," }}]', '', 'g'), ',', '.')
                as double
            ) * case when regexp_matches({{ bare }}, '^{{ numbers.MINUS }}|-$') then -1 else 1 end
        end
        {% endfor %}
    )
{% endif %}
{% endmacro %}

{% macro local(utc, timezone) %}
{% if timezone == "UTC" %}{{ utc }}{% else %}timezone({{ timezone | literal }}, timezone('UTC', {{ utc }})){% endif %}
{% endmacro %}

{# The unit shows in the magnitude: 1e11 is the year 5138 in seconds and 1973 in milliseconds. #}
{% macro epoch(x) %}
{% set size = "try_cast(" ~ x ~ " as double)" %}
    make_timestamp(case
        when {{ size }} < 0 then 0
        when {{ size }} < 1e11 then try_cast({{ size }} * 1e6 as bigint)
        when {{ size }} < 1e14 then try_cast({{ size }} * 1e3 as bigint)
        when {{ size }} < 1e17 then try_cast({{ x }} as bigint)
        else try_cast({{ x }} as bigint) // 1000
    end)
{% endmacro %}

{% macro parsed_time(x, format, timezone) %}
{% set parsed = "try_strptime(" ~ x ~ ", " ~ format.pattern | literal ~ ")" %}
{% if format.pattern == "epoch" %}
    {# These lengths are 20240131 and its longer forms, which wait for their own formats. #}
    case when not (strlen({{ x }}) in (8, 12, 14) and {{ x }} between '19' and '21' and not contains({{ x }}, '.'))
        then {{ local(epoch(x), timezone) }} end
{% elif format.pattern == "excel" %}
    try(timestamp '1899-12-30' + to_seconds(round(cast(replace({{ x }}, ',', '.') as double) * 86400)))
{% else %}
{% set moment = "make_timestamp(epoch_us(" ~ parsed ~ "))" if format.zone == "offset" else "cast(" ~ parsed ~ " as timestamp)" %}
    case when
        {% if format.digits %}
        strlen({{ x }}) = {{ format.digits }}
        {% elif format.pattern.startswith("%Y-") %}
        {# %Y takes a short year too, and would read 31-01-24 as the year 31. This test spares parsing twice. #}
        instr({{ x }}, '-') = 5
        {% else %}
        {{ moment }} between timestamp '0100-01-01' and timestamp '10000-01-01'
        {% endif %}
    then {{ moment if format.zone == "local" else local(moment, timezone) }} end
{% endif %}
{% endmacro %}

{# The shop's local time. #}
{% macro time(form, formats, timezone) %}
{% if form == "time" %}
    cast(time_raw as timestamp)
{% elif form == "instant" %}
    {{ local("make_timestamp(epoch_us(time_raw))", timezone) }}
{% else %}
    coalesce({% for format in formats %}{{ parsed_time("time_text", format, timezone) }}, {% endfor %}cast(null as timestamp))
{% endif %}
{% endmacro %}
