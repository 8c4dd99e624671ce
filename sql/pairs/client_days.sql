-- One row per client, kind of event and day.
select
    client,
    (list_position({{ kinds | list }}, kind) - 1)::tinyint as kind,
    age_days,
    count(*)::float as events,
    abs(coalesce(sum(amount), 0))::float as amount
from history
where age_days < {{ days }}
group by all
order by client, kind, age_days
