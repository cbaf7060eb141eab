"""Usage: convert_with_duckdb.py FROM [TO]. Without TO, it prints a checksum of the rows."""

import sys
from pathlib import Path

import duckdb

COLUMNS = "id, time::timestamp as time, city, product, units, unit_price, note"


def main(source: str, target: str | None = None) -> None:
    connection = duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    if target:
        Path(target).parent.mkdir()
        rows = f"from read_csv('{source}', types = {{time: 'text'}})"
        connection.execute(f"copy ({rows}) to '{target}'")
    else:
        query = f"select count(*), sum(hash(it)) from (select {COLUMNS} from '{source}') it"
        print(connection.execute(query).fetchone())


if __name__ == "__main__":
    main(*sys.argv[1:])
