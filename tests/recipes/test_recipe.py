"""Reading a recipe: its types, its grids and protocols, and its mistakes."""

import pytest
import yaml

from nativelang.core.errors import InputError
from nativelang.recipes.recipe import read_recipe, select
from nativelang.recipes.runner import check_devices

COLUMN = {"name": "A", "train": "fce", "folds": 2}


@pytest.fixture
def read(tmp_path):
    def write_and_read(row=(), column=(), **top):
        content = {"format_version": 1, "title": "T", "columns": [COLUMN | dict(column)]}
        content |= {"rows": [{"name": "one"} | dict(row)], **top}
        (tmp_path / "r.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        return read_recipe(tmp_path / "r.yaml")

    return write_and_read


def test_values_take_the_type_of_their_key(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "format_version: 1\ntitle: 2019\n"
        "columns: [{name: no, train: {corpus: fce, labels: [no, de]}, folds: 2}]\n"
        "rows: [{name: 1.10, method: classifier, options: {learning_rate: 2e-5, class_weights: no}}]"
    )
    (cell,) = read_recipe(tmp_path / "r.yaml").cells
    assert (cell.row, cell.column, cell.data.train[0].options.labels) == ("1.10", "no", ("no", "de"))
    assert (cell.system.options.learning_rate, cell.system.options.class_weights) == (2e-5, False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format_version: 1\ntitle: a\ntitle: b", "line 3: title is given twice"),
        ("format_version: 1\nrows: [", "line 2"),
        ("format_version: 99", "Upgrade nativelang"),
        ("", "no format version"),
        pytest.param("title: " + "[" * 500 + "]" * 500, "nests too deeply|not plain YAML", id="nested"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(7)),
            "200,000 characters",
            id="aliases",
        ),
        pytest.param(f"a: &a {'x' * 9000}\ntitle: [{'*a, ' * 100}]", "200,000 characters", id="long alias"),
        pytest.param("id,text\n" + "1,a\n" * 60_000, "Give the recipe first", id="data"),
        pytest.param(
            "format_version: 2\ntitle: T\ncolumns: {name: a}\nrows:\n- name: b\n  grid:\n"
            + "".join(f"    {option}: {[*range(10)]}\n" for option in "abcdefghij"),
            "over 5,000 cells",
            id="grid",
        ),
        ("id,text\n1,a", "no format version"),
    ],
)
def test_a_file_that_is_no_recipe_is_refused(content, message, tmp_path):
    (tmp_path / "r.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_recipe(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colums": []}, "Did you mean 'columns'"),
        ({"rows": []}, "no rows"),
        ({"metrics": ["f1"]}, "no metric 'f1'"),
        ({"against": "two"}, "no row 'two'"),
        ({"notes": [{"A note": "with a colon"}]}, "quotation marks"),
        ({"row": {"option": {}}}, "Did you mean 'options'"),
        ({"row": {"method": "svn"}}, "row 'one', column 'A': There is no method 'svn'"),
        ({"row": {"options": {"penalty": "high"}}}, "Give a number"),
        ({"row": {"options": {"penalty": [1, 2]}}}, "Give a number"),
        ({"row": {"options": "penalty=1"}}, "keys with values"),
        ({"row": {"method": "stack", "options": {"members": ["svm featurs=char4"]}}}, "'features'"),
        ({"row": {"method": "stack", "options": {"members": ["old/scores.parquet"]}}}, "nativelang stack"),
        ({"row": {"grid": {"penalty": [1, 2]}}}, "Two rows are named"),
        ({"row": {"grid": {"penalty": [1, 2]}, "published": {"A": 0.5}}}, "1 figure"),
        ({"row": {"published": {"B": 0.5}}}, "no column 'B'"),
        ({"row": {"published": {"A": 77.7}}}, "published, A 1, accuracy: .* less than or equal to 1"),
        ({"row": {"published": {"A": 0.5}}}, "no source"),
        ({"row": {"adapt": "shift"}}, "nothing to adapt to"),
        ({"row": {"pretrain": {"epochs": 1}}}, "no checkpoint"),
        ({"row": {"search": {"penalty": "9:1"}}}, "not a range"),
        ({"row": {"leak_free": {"folds": 3}}}, "no leak to mend"),
        (
            {"row": {"leak": "tuned"}, "column": {"leak": "x", "leak_free": {"folds": 3}}},
            "still leaks: tuned",
        ),
        ({"column": {"train": None}}, "Nothing is trained on"),
        ({"column": {"test": "voice"}}, "Both test and folds"),
        ({"column": {"data": {"protocol": "in-domian"}}}, "Did you mean 'in-domain'"),
        ({"column": {"data": {"cleaning": "vain"}}}, "Did you mean 'vian'"),
        ({"column": {"data": {"split": "tets"}}}, "Did you mean 'test'"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file(changes, message, read):
    with pytest.raises(InputError, match=message) as caught:
        read(**changes)
    assert "r.yaml" in str(caught.value) and "\n" not in str(caught.value)


def test_a_row_wins_over_its_column_and_the_defaults(read):
    defaults = {"method": "svm", "options": {"cost": 2, "features": "char2", "cased": True}}
    recipe = read({"options": {"cost": 4}}, {"options": {"cost": 3, "features": "char3"}}, defaults=defaults)
    options = recipe.cells[0].system.options
    assert (options.cost, options.features, options.cased) == (4, "char3", True)
    assert read({"method": "ridge"}, defaults=defaults).cells[0].system.options.features == "word1-3"


def test_known_leaks_are_marked_unasked(read):
    row = {"method": "stack", "options": {"held_out": "in-sample"}}
    (cell,) = read(row, {"folds": None, "data": {"protocol": "more-data-published"}}).cells
    assert cell.protocol == "published" and len(cell.leaks) == 2


def test_the_published_figure_stays_with_the_published_protocol(read):
    row = {"leak": "tuned on the test", "leak_free": {"folds": 3}, "published": {"A": 0.5}}
    recipe = read(row, source="a thesis")
    found = [(cell.protocol, cell.data.folds, cell.published) for cell in recipe.cells]
    assert found == [("published", 2, {"accuracy": 0.5}), ("leak-free", 3, {})]
    assert select(recipe, ["o*"], [], "leak-free").cells == recipe.cells[1:]
    with pytest.raises(InputError, match="Did you mean 'one'"):
        select(recipe, ["onne"], [], "both")


def test_devices_that_would_change_a_members_batch_are_refused(read):
    recipe = read({"method": "stack", "options": {"members": ["ngram", "classifier batch_size=6"]}})
    check_devices(recipe, 3)
    with pytest.raises(InputError, match="a batch of 6, which 4 devices cannot share"):
        check_devices(recipe, 4)


def test_none_unsets_any_key(read):
    defaults = {"method": "svm", "seed": 3, "mask": True, "options": {"cost": 2}, "data": {"min_words": 9}}
    plain = read().cells[0]
    (cell,) = read(dict.fromkeys(defaults, "none"), defaults=defaults).cells
    assert (cell.system, cell.data) == (plain.system, plain.data)
    (cell,) = read({"options": "none"}, defaults=defaults).cells
    assert (cell.system.plan.method, cell.system.options.cost) == ("svm", 1)


def test_a_merge_may_list_several_anchors_and_the_first_wins(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "format_version: 1\ntitle: T\ncolumns: [{name: A, train: fce, folds: 2}]\ndefaults: {method: svm}\n"
        "rows: [{name: a, options: &a {cost: 2}}, {name: b, options: &b {cost: 3, features: char2}},\n"
        "       {name: c, options: {<<: [*a, *b]}}]"
    )
    options = read_recipe(tmp_path / "r.yaml").cells[2].system.options
    assert (options.cost, options.features) == (2, "char2")


def test_an_in_sample_stack_is_marked_within_another(read):
    (cell,) = read({"method": "stack", "options": {"members": ["ngram", "stack held_out=in-sample"]}}).cells
    assert cell.protocol == "published"


def test_a_searched_option_may_have_a_hyphen_like_any_other(read):
    (cell,) = read({"search": {"min-writers": "1:3"}}).cells
    assert cell.system.search == ("min_writers=1:3",)


def test_only_a_recipe_of_the_first_format_pools_its_corpora_unasked(read):
    recipes = [read(), read({"pool_corpora": False}), read(format_version=2)]
    assert [recipe.cells[0].system.plan.pool_corpora for recipe in recipes] == [True, False, False]
