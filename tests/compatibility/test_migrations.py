"""A recipe of an earlier format means what it meant."""

import pytest

from nativelang.recipes.recipe import read_recipe


def plan(version, **row):
    recipe = {"columns": [{"name": "a", "train": "a", "test": "b"}], "rows": [{"name": "row", **row}]}
    return read_recipe({"format_version": version, **recipe}).cells[0].system.plan


def test_the_first_format_keeps_its_defaults():
    first = plan(1, target="test")
    assert (first.typography, first.pool_corpora, first.adapt) == ("kept", True, "none")
    assert plan(1, target="test", adapt="shift").adapt == "match"
    assert plan(1, method="probe").method_options.reads == "surprises"
    assert plan(1, method="adversarial").method_options.paced is False


def test_what_a_recipe_of_the_first_format_says_still_wins():
    assert plan(1, typography="neutral").typography == "neutral"
    assert plan(1, method="probe", options={"reads": "covariance"}).method_options.reads == "covariance"


def test_a_recipe_with_a_target_adapts_as_the_commands_do_unless_it_says_none():
    assert plan(2, target="test").adapt is None  # which leaves the way to the method
    assert plan(2, target="test", adapt="none").adapt == "none"


@pytest.mark.parametrize("version", [1, 2])
def test_none_still_stands_for_an_options_default(version):
    assert plan(version, method="probe", options={"width": "none"}).method_options.width == 512
    assert plan(version, method="classifier", options={"four_bit": "none"}).method_options.four_bit is False


@pytest.mark.parametrize(("version", "former"), [(1, True), (2, True), (3, False)])
def test_stacks_and_students_keep_their_former_defaults_up_to_the_second_format(version, former):
    def options(method, **values):
        return plan(version, method=method, options=values).method_options

    assert options("stack").balanced is former
    assert not options("stack", balanced=False).balanced and not options("best").balanced
    assert ("MiniLM" in options("distilled").model) is former
    assert ("balanced=true" in options("distilled", teacher="stack").teacher) is former
    for members in ("stack, distilled epochs=2", ["stack cost=2", {"method": "distilled"}]):
        stack, student = (member.options for member in options("stack", members=members).members)
        assert stack.balanced is former and ("MiniLM" in student.model) is former
    assert options("stack", members="distilled", model="own/bert").members[0].options.model == "own/bert"


def test_native_or_not_masks_from_the_third_format_on():
    native = {"data": {"native": "English"}}
    assert [plan(version, **native).mask for version in (1, 2, 3)] == [False, False, True]
    assert not plan(3, mask=False, **native).mask and not plan(3).mask
