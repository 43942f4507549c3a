import io

import numpy as np
import pytest

from nativelang.evaluation.html_report import confusion_figure, tree_figure


def test_the_confusion_matrix_stops_growing():
    sizes = [
        confusion_figure(np.eye(count, dtype=int), [*map(str, range(count))], "").get_figheight()
        for count in (30, 200)
    ]
    assert sizes[0] == sizes[1] < 15


@pytest.mark.filterwarnings("error:Glyph")  # that warning would print the character
def test_no_control_character_of_a_label_is_drawn():
    labels = ["a\x07", "b\x1b[2J"]
    confusion_figure(np.eye(2, dtype=int), labels, "").savefig(io.BytesIO(), dpi=10)
    tree_figure({"labels": labels, "merges": [[0.0, 1.0, 1.0, 2.0]]}).savefig(io.BytesIO(), dpi=10)
