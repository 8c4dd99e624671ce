-- Per segment, the categories whose buyers it holds most in excess of its share. Names stand in for missing categories.
with bought as (
    select distinct
        segment,
        client,
        coalesce(
            regexp_replace(category, '^\d+$', 'category \0'),
            if(regexp_matches(name, {{ codes | literal }}), null, name),
            'item ' || item
        ) as label
    from history
    join members using (client)
    where label is not null
),

buyers as (
    select segment, label, count(*) as buyers from bought group by all
),

surprises as (
    select
        segment,
        label,
        sum(buyers) over (partition by label) * sum(buyers) over (partition by segment) / sum(buyers) over () as expected,
        (buyers - expected) / sqrt(expected + 1) as excess
    from buyers
)

select segment, list(label order by excess desc, label)[:{{ most }}] as labels
from surprises
group by segment
