{# Every column is text: DuckDB's guess at a type would drop the zeros of 007 and pick an order for 03/04/2024. #}
read_csv(
    {{ dialect }},
    escape = {{ escape | literal }},
    auto_detect = false,
    columns = { {% for column in columns %}{{ column.sql }}: 'varchar', {% endfor %} },
    compression = 'none',
    hive_partitioning = false,
    max_line_size = {{ max_line_bytes }},
    store_rejects = true,
    rejects_table = 'malformed',
    rejects_scan = 'malformed_scans'
)
