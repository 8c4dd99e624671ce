-- One row per day and kind. A sum of hashes counts repeated rows, and ignores their order and their files.
select
    {% if are_events %}
    cast(ts as date) as day,
    kind,
    count(*),
    sum(hash(hash(client, ts, kind, order_id, item, category, name, price, quantity, url, query))),
    min(query) filter (ts is null)
    {% else %}
    null as day, kind, count(*), 0, min(query)
    {% endif %}
from {{ rows }}
group by day, kind
order by day, kind
