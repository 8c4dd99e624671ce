-- The values that the formats so far don't cover, by role.
select substr(kind, {{ prefix | length + 1 }}) as role, query as value
from {{ rows }}
where prefix(kind, {{ prefix | literal }})
