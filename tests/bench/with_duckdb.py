"""Usage: with_duckdb.py WORK INPUT [MEMORY]. Writes what the job called WORK does to stdout."""

import sys
import tempfile

import duckdb

PLAIN = "header = false, auto_detect = false, quote = '', escape = ''"
LINES = f"read_csv($input, columns = {{line: 'text'}}, delim = e'\\x01', {PLAIN}, filename = true)"


def table(path: str, columns: str) -> str:
    return f"read_csv({path}, columns = {{{columns}}}, delim = ' ', {PLAIN})"


def count_words(line: str) -> str:
    return f"""
        select word, count(*) from (select unnest(string_split({line}, ' ')) word from {LINES})
        where word <> '' group by word order by word
    """


QUERIES = {
    "wordcount": count_words("line"),
    "wordcount-with-tabs": count_words("replace(line, e'\\t', ' ')"),
    "sort": f"select line from {LINES} order by line nulls first",
    # Unordered: mrwasm's output is sorted by id as well, but a join does not ask for that.
    "reduce-join": f"""
        select factory, address
        from {table("$input || '/factories'", "factory: 'text', id: 'bigint'")}
        join {table("$input || '/addresses'", "id: 'bigint', address: 'text'")} using (id)
    """,
    "sessionize": f"""
        with requests as (
            select visitor, epoch(time)::bigint as second, page
            from {table("$input", "time: 'timestamp', visitor: 'text', page: 'text'")}
        ), marked as (
            select *, coalesce(second - lag(second) over by_time > 1800, true) as is_first
            from requests window by_time as (partition by visitor order by second)
        ), numbered as (
            select *, count_if(is_first) over by_time as visit
            from marked window by_time as (partition by visitor order by second rows unbounded preceding)
        )
        select visitor, min(second) as start, max(second) - min(second), count(*), arg_min(page, second)
        from numbered group by visitor, visit order by visitor, start
    """,
    "inverted-index": f"""
        with words as (
            select filename as file, unnest(string_split(line, ' ')) as word
            from {LINES.replace("$input", "$input || '/*'")}
        ), counts as (
            select word, file, count(*) as times from words group by word, file
        )
        select word, array_to_string(list_sort(list(file || ':' || times)), ' ')
        from counts group by word order by word
    """,
    "sales-totals": """
        select city, count(*), sum(units), sum(units * unit_price) from query_table($input)
        group by city order by city
    """,
    "top-scores": f"""
        select game, unnest(best) as score
        from (
            select game, max(score, 3) as best
            from {table("$input", "game: 'text', score: 'bigint'")} group by game
        )
        order by game, score desc
    """,
}


def main(work: str, path: str, memory: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as spills:
        connection = duckdb.connect(config={"temp_directory": spills})
        connection.execute("set enable_progress_bar = false")
        if memory:
            connection.execute("set memory_limit = ?", [memory])
        options = "header false, delimiter e'\\t', quote '', escape '', use_tmp_file false"
        connection.execute(f"copy ({QUERIES[work]}) to '/dev/stdout' ({options})", {"input": path})


if __name__ == "__main__":
    main(*sys.argv[1:])
