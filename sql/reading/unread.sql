-- The values that the formats so far don't cover, by role. Of times, one a day and length is evidence enough.
select substr(kind, {{ prefix | length + 1 }}) as role, max(query) as value
from {{ rows }}
where prefix(kind, {{ prefix | literal }})
group by kind, strlen(query), case when kind = '{{ prefix }}time' then left(query, 10) else query end
