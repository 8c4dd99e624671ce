{% import "reading/values.sql" as values %}
-- One row per pair of files that are overlapping exports, with the days on which they are. No day's verdict
-- depends on a later day.
with strides as (
    select cast(day as date) as day, stride
    from (values {% for day, stride in strides.items() %}('{{ day }}', {{ stride }}), {% endfor %}) as given(day, stride)
),

events as (
    {% for position, rows in tables %}
    select {{ position }} as file, ts, cast(ts as date) as day, hash(hash({{ values.LINE }})) as line from {{ rows }}
    {{ "union all" if not loop.last }}
    {% endfor %}
),

-- A busy day is judged by a sample of its lines, the same sample in every file.
lines as (
    select file, day, ts, line, count(*) as n
    from events join strides using (day)
    where line % stride = 0
    group by all
),

days as (
    select file, day, sum(n) as n, min(ts) as first, max(ts) as last from lines group by file, day
),

common as (
    select a.file as earlier, b.file as later, day, sum(least(a.n, b.n)) as n, min(ts) as first, max(ts) as last
    from lines as a join lines as b using (day, ts, line)
    where a.file < b.file
    group by all
),

verdicts as (
    select
        a.file as earlier,
        b.file as later,
        a.day,
        common.n > 0 and (
            -- On the days that they share, one file has held nearly all of the other's lines,
            sum(common.n) over so_far >= {{ share }} * sum(least(a.n, b.n)) over so_far
            -- or they meet on this day, and one ends with the stretch that the other begins with.
            or count(*) over so_far = 1 and common.first < common.last
                and common.first = greatest(a.first, b.first) and common.last = least(a.last, b.last)
        ) as is_repeated
    from days as a
    join days as b on a.day = b.day and a.file < b.file
    left join common on (common.earlier, common.later, common.day) = (a.file, b.file, a.day)
    window so_far as (partition by a.file, b.file order by a.day)
)

select earlier, later, list(day order by day)
from verdicts
where is_repeated
group by earlier, later
order by earlier, later
