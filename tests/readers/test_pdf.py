import random
import textwrap

import pytest
from support.user_files import ESSAYS, pdf, text_of

from nativelang import InputError
from nativelang.readers.pdf import running_text

ESSAY = " ".join(ESSAYS)
TASK = "Write about a journey that you have made, and say what you liked about it."


def drawn(*rows):
    """Each row is a height, and then pairs of a left edge and a text."""
    return [[[text, x, x + 5 * len(text), y, 12] for x, text in pieces] for y, *pieces in rows], 842


def laid_out(rng, words):
    """Pages in columns, with heads, feet and line numbers, each by chance."""
    columns, rows, step = (
        rng.randint(1, 3),
        rng.randint(4, 9),
        rng.choice([0, 1, 5]),
    )
    has_head, gap = rng.random() < 0.5, rng.choice([14, 28])
    lines = textwrap.wrap(" ".join(words), 90 // columns)
    pages = []
    for page, first in enumerate(range(0, len(lines), rows * columns), 1):
        own = lines[first : first + rows * columns]
        grid = [(800, (60, "Ana Ruiz"), (400, f"Unit 3, page {page}"))] if has_head else []
        for row in range(min(rows, len(own))):
            number = [(20, str(first + row + 1))] if step and (first + row + 1) % step == 0 else []
            across = [(60 + at * (450 // columns + 30), text) for at, text in enumerate(own[row::rows])]
            grid.append((750 - gap * row, *number, *across))
        pages.append(drawn(*grid, (40, (300, f"- {page} -"))))
    return pages


def test_any_layout_gives_the_words_in_their_order():
    rng = random.Random(0)
    for _ in range(200):
        words = rng.choices(ESSAY.split(), k=rng.randint(30, 300))
        pages = laid_out(rng, words)
        assert running_text(pages).split() == words


def test_what_only_looks_like_furniture_stays():
    lines = ["Dear Sir,", "20 people came, and I was born in", "1990", "in a town.", "Ann"]
    rows = [(790 - 30 * at, (60, line)) for at, line in enumerate(lines)]
    assert running_text([drawn(*rows)]).split("\n") == lines


def test_a_list_is_not_taken_for_columns():
    rows = [(700 - 14 * at, (60, "•"), (100, essay)) for at, essay in enumerate(ESSAYS)]
    assert running_text([drawn(*rows)]).split("\n") == [f"• {essay}" for essay in ESSAYS]


def test_a_split_word_is_joined_unless_the_hyphen_is_the_writers(tmp_path):
    lines = [
        "An advertis-",
        "ment of a well-",
        "known and old-",
        "fashioned hotel, by e-",
        "mail to-",
        "day.",
    ]
    drawing = " 0 -14 Td ".join(f"({line}) Tj" for line in lines)
    text = text_of(tmp_path, "a.pdf", pdf(f"BT /F 12 Tf 50 700 Td {drawing} 0 -500 Td (1) Tj ET"))
    assert text == "An advertisment of a well-known and old-fashioned hotel, by e-mail today."


def test_columns_that_are_drawn_row_by_row_are_read_one_by_one(tmp_path):
    lines = textwrap.wrap(ESSAY, 45)
    cells = (
        f"BT /F 10 Tf {50 + at // 3 * 260} {700 - at % 3 * 14} Td ({lines[at]}) Tj ET"
        for at in (0, 3, 1, 4, 2, 5)
    )
    assert text_of(tmp_path, "a.pdf", pdf(" ".join(cells))).split("\n") == lines


def field(name, value, flags=4096):
    return f"/Subtype/Widget/FT/Tx/Ff {flags}/T({name})/V({value})"


def note(text):
    return f"/Subtype/FreeText/Contents({text})"


@pytest.mark.parametrize(
    ("printed", "typed", "expected"),
    [
        ("Hello.", [], "Hello."),
        (TASK, [field("Text1", "Ana Ruiz", 0), field("Text2", ESSAYS[0])], ESSAYS[0]),
        (TASK, [field("1", ESSAYS[0], 0), field("2", "The end.", 0)], f"{ESSAYS[0]}\nThe end."),
        (TASK, [note(ESSAY)], ESSAY),
        (ESSAYS[0], [field("Name", "Ana", 0), field("Teacher", TASK), note("Very good!")], ESSAYS[0]),
    ],
)
def test_the_essay_is_read_wherever_it_was_typed(tmp_path, printed, typed, expected):
    assert text_of(tmp_path, "a.pdf", pdf(f"BT /F 9 Tf 50 700 Td ({printed}) Tj ET", typed)) == expected


def test_a_blank_form_is_not_labelled_by_its_task(tmp_path):
    with pytest.raises(InputError, match="form with no essay"):
        text_of(tmp_path, "a.pdf", pdf(f"BT /F 9 Tf 50 700 Td ({TASK}) Tj ET", [field("Essay", "")]))
