from nativelang.core.display import plain, render


def test_a_page_escapes_its_values():
    assert "&lt;b&gt;" in render("serving", "error.html", message="<b>")


def test_a_generated_file_keeps_its_values_as_they_are():
    filled = render("model_cards", "requirements.txt.jinja", wheel="a.whl", dependencies=["numpy>=2,<3"])
    assert "numpy>=2,<3\n" in filled


def test_markdown_shows_a_name_and_does_not_obey_it():
    assert plain("a|*b*\n<c>") == r"a\|\*b\* \<c\>"


def test_a_page_holds_no_control_characters():
    assert "a [2J b" in render("serving", "error.html", message="a\x1b[2J\x07b")
