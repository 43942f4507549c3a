"""What every package needs: documents, labels, options, errors and progress."""

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError, first_line, suggest
from nativelang.core.progress import is_main_process, log, track

# Nearly every module needs some of these.
__all__ = ["Documents", "InputError", "column", "first_line", "is_main_process", "log", "suggest", "track"]
