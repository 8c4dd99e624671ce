select {{ column }}::varchar as value
from history
where kind = '{{ kind }}' and {{ column }} is not null
group by {{ column }}
order by count({{ 'distinct client' if by_clients else '*' }}) desc, value
limit {{ most }}
