-- The pairs of tables that are overlapping exports: where both have rows, one has nearly all of the other's lines.
-- A line is known without its price and names, which a later export may have revised.
with events as not materialized (
    {% for position, rows, days in tables %}
    select
        {{ position }} as file,
        ts,
        hash(client, ts, kind, order_id, item, url, query) as line,
        cast(ts as date) in ({{ days | map("literal") | join(", ") }}) as is_shared
    from {{ rows }}
    where ts is not null
    {{ "union all" if not loop.last }}
    {% endfor %}
),

spans as (
    select file, min(ts) as first, max(ts) as last from events group by file
),

lines as (
    select file, ts, line, count(*) as n from events where is_shared group by file, ts, line
),

pairs as (
    select
        older.file as older,
        newer.file as newer,
        greatest(a.first, b.first) as first,
        a.last,
        sum(least(older.n, newer.n)) as common
    from lines as older
    join lines as newer using (ts, line)
    join spans as a on a.file = older.file
    join spans as b on b.file = newer.file
    where (a.last, a.file) < (b.last, b.file)
    group by all
),

-- Files that only touch may be one export, cut between two equal lines. For those the whole day has to match.
sizes as (
    select older, newer, common, file, sum(n) as n
    from pairs join lines on file in (older, newer)
    where case when first = last then cast(ts as date) = cast(first as date) else ts between first and last end
    group by all
)

select older, newer
from sizes
group by older, newer, common
having common >= {{ share }} * min(n)
order by older, newer
