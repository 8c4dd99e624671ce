-- One row: the rows with a key, the items, whether their prices could be buckets, a digest, and whether events name any.
select
    {% for table in tables %}(select count(item) from {{ table.rows }}) + {% endfor %}0,
    count(*),
    coalesce(bool_and(price between 0 and 99 and price = trunc(price)), true),
    coalesce(sum(hash(hash(item, category, price, name))), 0),
    {% for table in events %}
    exists (from (from {{ table.rows }} limit 100000) where cast(item as varchar) in (select item from {{ items }})) or
    {% endfor %}
    {{ not events }}
from {{ items }}
