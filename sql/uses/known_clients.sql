select distinct client from history order by client
