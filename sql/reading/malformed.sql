-- One row about the lines that DuckDB refused. Every scan lists them again, and once for each fault.
with lines as (
    select
        line_byte_position,
        max(line) as line,
        trim(max(csv_line), ' ,;|' || chr(9) || chr(10) || chr(13)) as content,
        bool_or(error_type = 'INVALID ENCODING') as is_undecoded
    from malformed
    where scan_id = (select max(scan_id) from malformed_scans)
    group by line_byte_position
)

select
    count(*) filter (content = ''),
    count(*) filter (content <> ''),
    arg_min(content, line) filter (content <> ''),
    bool_or(is_undecoded),
    -- An open quote swallows the lines after it, and they would be counted as one.
    min(line) filter (contains(content, chr(10)))
from lines
