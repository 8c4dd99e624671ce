-- One row per page that shows one item, for visits that name none.
with visits as (
    select client, ts, age_days, url::varchar as page
    from history
    where kind = 'page_visit' and item is null and url is not null
),

choices as (
    select distinct client, ts, age_days, item, kind
    from history
    where kind in ('add_to_cart', 'product_buy') and item is not null
),

visited as (
    select page, count(*) as visits from visits group by page order by visits desc, page limit {{ most }}
),

-- An address may hold its item's id. Of several, the longest is the least likely to be there by chance.
spelled as (
    select page, max((length(item), item))[2] as item
    from (select page, unnest(list_append(regexp_extract_all(page, '[[:alnum:]]+'), page)) as item from visited)
    semi join items using (item)
    group by page
),

-- Unrelated numbers match too. So the spelling counts only if clients choose items on the day that they visit them.
spelling as (
    select count(seen.client) >= greatest({{ fewest_clients }}, {{ spelled_share }} * count(*)) as holds
    from (select distinct client, age_days, item from choices) as chosen
    left join (select distinct client, age_days, item from visits join spelled using (page)) as seen
        using (client, age_days, item)
),

-- Otherwise a page shows the item that most of those who leave it for the cart put there.
followed as (
    select page, item, count(distinct carts.client) as clients
    from (from choices where kind = 'add_to_cart') as carts
    asof join (select client, ts, max(page) as page from visits semi join choices using (client, age_days) group by all) as last
        on carts.client = last.client and carts.ts >= last.ts
    where carts.ts - last.ts < interval 30 minutes
    group by page, item
    qualify clients >= {{ fewest_clients }} and 2 * clients > sum(clients) over (partition by page)
)

select page, coalesce(spelled.item, followed.item) as item
from (from spelled where (select holds from spelling)) as spelled
full join followed using (page)
order by page
