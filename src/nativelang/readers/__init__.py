"""The one reader for users' files. Every cell is a string, and rows stream in the file's order."""

from nativelang.readers.columns import Columns, Record
from nativelang.readers.records import read_handed_in, read_records
from nativelang.readers.students import pool_students

__all__ = ["Columns", "Record", "pool_students", "read_handed_in", "read_records"]
