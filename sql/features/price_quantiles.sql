select coalesce(quantile_cont(price::double, {{ shares }}::double[]), []) as prices
from history
where kind = 'product_buy'
