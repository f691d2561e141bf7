"""SQLAlchemy reads a database's tables."""

import sys

import sqlalchemy

url = sys.argv[1].replace("postgresql:", "postgresql+psycopg:").replace("mysql:", "mysql+pymysql:")
(tables := sqlalchemy.MetaData()).reflect(sqlalchemy.create_engine(url))
print(f"{len(tables.tables)} tables")
