"""Which large language models a run would ask: by itself, through a stack's members, or through a teacher."""

import os
from typing import Any

from nativelang.core.options import all_options
from nativelang.core.registry import is_registered, method_options
from nativelang.core.storage.hub import model_folder
from nativelang.core.storage.manifest import read_manifest
from nativelang.llm.method import UntrainedLlm, is_llm, llm_names
from nativelang.stacking.ensemble.members import parse_members


def _teacher_options(teacher: str) -> Any:
    if is_registered(teacher.partition(" ")[0]):
        return parse_members([teacher])[0].options
    if is_llm(teacher):
        return UntrainedLlm.named(teacher).options
    manifest = read_manifest(model_folder(teacher))
    return method_options(manifest.method, manifest.options)


def asking_options(options: Any) -> list[Any]:
    """Of a method's options and its teachers', those that ask one."""
    if not os.environ.get("OPENAI_BASE_URL"):  # nothing can be asked, so no teacher need be opened
        return []
    teachers = [part.teacher for part in all_options(options) if hasattr(part, "teacher")]
    return list(filter(llm_names, [options, *map(_teacher_options, teachers)]))
