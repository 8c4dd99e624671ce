{# The history, where a visit to an item's page names that item. #}
viewed as not materialized (
{% if pages %}
    select
        client,
        age_days,
        kind,
        url,
        coalesce(history.item, shown.item) as item,
        coalesce(history.category, shown.category) as category,
        coalesce(history.price, shown.price) as price
    from history
    left join (select page, item, category, price from pages left join items using (item)) as shown
        on page = if(kind = 'page_visit' and history.item is null, url::varchar, null)
{% else %}
    from history
{% endif %}
)
