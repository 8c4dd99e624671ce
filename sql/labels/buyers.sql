select distinct client from history where kind = 'product_buy'
