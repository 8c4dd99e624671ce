{# Macros that turn a source column, ROLE_raw, into text, ids, numbers and times. Each parses the value as it stands,
   and only where that fails trims it and tries harder: a clean file pays for none of that.
   The first attempt is a column of its own, ROLE_cast, since DuckDB would repeat it in each branch of a case. #}

{# Single constants: on a small frame, planning the query takes longer than running it. #}
{% set NULLS = "string_split('|-|NA|N/A|n/a|#N/A|<NA>|NULL|Null|null|None|none|NONE|NaN|nan|NaT|na|undefined|(null)|\\N|(not set)', '|')" %}
{% set TAB, NO_BREAK_SPACE = "\t", "\u00a0" %}
{# What makes two rows of overlapping exports one line. The later export may have revised its price and names. #}
{% set LINE = "client, ts, kind, order_id, item, url, query" %}

{% macro list_of(values) %}({{ values | map("literal") | join(", ") }}){% endmacro %}

{% macro raw(mapped) %}
    select {% for role, column in mapped.columns.items() %}
    {{- "cast(%s as varchar)" % column.sql if column.form == "text" else column.sql }} as {{ role }}_raw, {% endfor %}

    from {{ mapped.table.sql }}
{% endmacro %}

{# Past the digits that a float holds, its text keeps the exponent, and so can't pass for an id. #}
{% macro trimmed(role, form) %}
{% set x = role ~ "_raw" %}
{% if form in ("single", "double") %}
    case
        when not isfinite({{ x }}) then null
        when abs({{ x }}) >= {{ 2 ** 24 if form == "single" else 2 ** 53 }} then printf('%.16e', {{ x }})
        when {{ x }} = trunc({{ x }}) then cast(cast({{ x }} as bigint) as varchar)
        else cast({{ x }} as varchar)
    end
{%- elif form == "text" %}
    trim({{ x }}, ' {{ TAB }}{{ NO_BREAK_SPACE }}')
{%- else %}
    cast({{ x }} as varchar)
{%- endif %}
{% endmacro %}

{% macro is_given(role, form) %}
{% if form == "text" %}
    list_contains({{ NULLS }}, {{ trimmed(role, form) }}) is false
{%- elif form in ("single", "double") %}
    isfinite({{ role }}_raw) is true
{%- else %}
    {{ role }}_raw is not null
{%- endif %}
{% endmacro %}

{# Trimmed text, with null for a missing value. #}
{% macro text(role, form) %}
{% if form == "text" %}
    case when {{ is_given(role, form) }} then {{ trimmed(role, form) }} end
{%- else %}
    {{ trimmed(role, form) }}
{%- endif %}
{% endmacro %}

{# The same, and faster over a whole column. #}
{% macro mostly_clean_text(role, form) %}
{% set x = role ~ "_raw" %}
{% if form == "text" %}
    case
        when {{ x }} < '!' or {{ x }} >= '{{ NO_BREAK_SPACE }}'
            or suffix({{ x }}, ' ') or suffix({{ x }}, '{{ NO_BREAK_SPACE }}') or suffix({{ x }}, '{{ TAB }}')
            or (strlen({{ x }}) < 10 and list_contains({{ NULLS }}, {{ x }}))
        then {{ text(role, form) }}
        else {{ x }}
    end
{% else %}
    {{ text(role, form) }}
{% endif %}
{% endmacro %}

{# The int64 that prints as this text, or as this text without a float's `.0`. So 007 and +7 have none. #}
{% macro integer(x) %}
    try_cast(regexp_extract({{ x }}, '^(0|-?[1-9]\d*)(?:\.0+|,00?)?$', 1) as bigint)
{%- endmacro %}

{% macro id(role, form) %}
{% set x = role ~ "_raw" %}
{% if form == "integer" %}
    cast({{ x }} as bigint)
{% elif form == "text" %}
    try_cast({{ x }} as bigint) as {{ role }}_cast,
    case
        when cast({{ role }}_cast as varchar) = {{ x }} or cast({{ role }}_cast as varchar) || '.0' = {{ x }} then {{ role }}_cast
        else {{ integer(trimmed(role, form)) }}
    end
{% elif form == "double" %}
    case when {{ x }} = trunc({{ x }}) and abs({{ x }}) < {{ 2 ** 53 }} then cast({{ x }} as bigint) end
{% else %}
    {{ integer(trimmed(role, form)) }}
{% endif %}
{% endmacro %}

{# A finite number or null. A 32-bit 2.55 goes through its text, or it would become 2.549999952. #}
{% macro number(role, form, formats, numbers) %}
{% set x, marks = role ~ "_raw", formats.marks %}
{% set plain = "trim(%s, ' $£€')" % x if role in formats.decorated else x %}
{% if form == "single" %}
    cast({{ trimmed(role, form) }} as double) as {{ role }}_cast,
{% elif form != "text" or marks[:1] == ["."] %}
    try_cast({{ plain }} as double) as {{ role }}_cast,
{% else %}
    case when not contains({{ x }}, '.')
        then try_cast({{ "replace(%s, ',', '.')" % plain if marks else plain }} as double) end as {{ role }}_cast,
{% endif %}
    case
        when isfinite({{ role }}_cast) then {{ role }}_cast
        {% set bare = "regexp_replace(%s, %s, '', 'g')" % (x, numbers.DECORATION | literal) %}
        {% for mark in (marks or [none]) if role in formats.decorated %}
        when regexp_full_match({{ bare }}, {{ numbers.pattern(mark) | literal }}) then
            try_cast(
                replace(regexp_replace({{ bare }}, '^[^\d.,]|[-)]$|[{{ "." if mark == "," else "," }}]', '', 'g'), ',', '.')
                as double
            ) * if(regexp_matches({{ bare }}, '^{{ numbers.MINUS }}|-$'), -1, 1)
        {% endfor %}
    end
{% endmacro %}

{% macro utc(instant) %}make_timestamp(epoch_us(cast({{ instant }} as timestamptz))){% endmacro %}

{% macro local(x, timezone) %}
{% if timezone == "UTC" %}{{ x }}{% else %}timezone({{ timezone | literal }}, timezone('UTC', {{ x }})){% endif %}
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
    case when not (strlen({{ x }}) in (8, 10, 12, 14) and {{ x }} between '1980' and '2070' and not contains({{ x }}, '.'))
        then {{ local(epoch(x), timezone) }} end
{% elif format.pattern == "excel" %}
    try(timestamp '1899-12-30' + to_seconds(round(cast(replace({{ x }}, ',', '.') as double) * 86400)))
{% else %}
{% set moment = utc(parsed) if format.zone == "offset" else "cast(" ~ parsed ~ " as timestamp)" %}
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
    {{ local(utc("time_raw"), timezone) }}
{% elif formats %}
    {{ parsed_time("time_raw" if form == "text" else trimmed("time", form), formats[0], timezone) }} as time_cast,
    case when time_cast is not null then time_cast else coalesce(
        {% for format in formats %}
        {{ parsed_time(trimmed("time", form), format, timezone) }}{{ "," if not loop.last }}
        {% endfor %}
    ) end
{% else %}
    cast(null as timestamp)
{% endif %}
{% endmacro %}
