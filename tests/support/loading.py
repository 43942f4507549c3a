"""Small tables of essays, loaded for a purpose."""

from support.corpora import write_table

from nativelang import load_corpus
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions


def table(folder, *rows, name="essays.csv"):
    return str(write_table(folder / name, [("author", "l1", "text"), *rows]))


def load(source, purpose="train", **options):
    return load_documents([source] if isinstance(source, str) else source, DataOptions(**options), purpose)


def texts(source, purpose="train", **options):
    return load(source, purpose, **options)["text"][:]


def rows(source, **options):
    return load_corpus(source, **options)["train"].to_list()


def sizes(source, **options):
    return load_corpus(source, **options).num_rows
