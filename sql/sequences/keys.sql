{% from 'macros.sql' import stable_hash %}
{# A purchase or cart change with no item is still a product, known by its category and price. #}
{% macro product_key() %}
case when item is not null or kind in ('product_buy', 'add_to_cart', 'remove_from_cart')
    then {{ stable_hash("concat(item, '|', category, '|', price, '|', name)") }} end
{%- endmacro %}
