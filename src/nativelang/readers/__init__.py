"""The one reader for users' files. Every cell is a string, and rows stream in the file's order."""

from nativelang.readers.columns import Columns, Record
from nativelang.readers.records import read_handed_in, read_records

__all__ = ["Columns", "Record", "read_handed_in", "read_records"]
