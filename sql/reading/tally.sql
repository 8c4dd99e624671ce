-- One row per day and kind. A sum of hashes counts repeated rows, and ignores their order and their files.
select
    cast(ts as date) as day,
    kind,
    count(*),
    {{ "count(*) - count(price)" if has_prices else 0 }} as unpriced,
    sum(hash(hash({{ filled | join(" ") | literal }}, {{ filled | join(", ") }})))
from {{ rows }}
group by day, kind
order by day, kind
