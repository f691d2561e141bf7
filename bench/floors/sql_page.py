"""The first 1,000 rows of a table as JSON, by the database's own driver: URL TABLE."""

import json
import sys
from urllib.parse import urlsplit

url = urlsplit(sys.argv[1])
if url.scheme == "sqlite":
    import sqlite3

    connection = sqlite3.connect(url.path)
elif url.scheme == "postgresql":
    import psycopg

    connection = psycopg.connect(sys.argv[1])
else:
    import pymysql

    connection = pymysql.connect(host=url.hostname, port=url.port, user=url.username, database=url.path[1:])
(cursor := connection.cursor()).execute(f"SELECT * FROM {sys.argv[2]} LIMIT 1000")
print(json.dumps(cursor.fetchall()))
