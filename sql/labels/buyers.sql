-- The clients who had bought by {{ days }} days before the history's end.
select distinct client from history where kind = 'product_buy' and age_days >= {{ days }}
