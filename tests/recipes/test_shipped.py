"""Every shipped recipe, in smoke mode, on fixtures of the corpora and on tiny models."""

import gc
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import corpora
from support.fixtures import write_csv
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang.core.options import checkpoints
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.recipes.corpora import Corpora, corpus_paths
from nativelang.recipes.recipe import read_recipe, select

ROOT = Path(__file__).parents[2]
RECIPES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("recipes/**/*.yaml"))
# Drawing is slow. These have several columns, both protocols, and several metrics.
PLOTTED = (
    "recipes/steinbakken/baselines.yaml",
    "recipes/steinbakken/4-more-data.yaml",
    "recipes/fce/best.yaml",
)
LABELS = ("Chinese", "French", "German", "Korean", "Polish")
COUNTRIES = ("France", "Germany")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("smoke")


@pytest.fixture(scope="module")
def data(folder):
    written = {
        "toefl11": corpora.write_toefl11(folder / "toefl11", 6, ("DEU", "FRA"), "2017"),
        "reddit-l2": corpora.write_reddit_l2(folder / "reddit", 10, COUNTRIES, (1, 1), 3, outsiders=4),
        "reddit-l2.1": corpora.write_reddit_dumps(folder / "dumps", 2, COUNTRIES),
        "fce": corpora.write_fce(folder / "fce", 4, LABELS),
        "italki": corpora.write_italki(folder / "italki", 3, LABELS[1:3], texts=1),
        "lang8": corpora.write_lang8(folder / "lang8", 2, LABELS[1:3], texts=1),
        "twitter11": corpora.write_twitter11(folder / "twitter", 2, LABELS[1:3], posts=2),
        "merlin": corpora.write_merlin(
            folder / "merlin", 4, ("French", "Polish"), ("german", "italian", "czech")
        ),
        "voice": corpora.write_voice(folder / "voice", 5, ("fre", "ger")),
        "europarl": corpora.write_europarl(folder / "europarl", in_english=3),
        "imitated": corpora.write_imitated(folder / "imitated", 6, LABELS),
        "pelic": corpora.write_pelic(folder / "pelic", 3, ("Chinese", "Korean")),
    }
    micusp = write_csv(folder / "micusp.csv", synthetic_rows(3, 1, labels=("Chinese", "Korean"), seed=9))
    members = f"members=europarl:{written['europarl']}"
    tables = [f"micusp={micusp}"]
    for seed, name in enumerate(("realec", "nict-jle"), 10):  # each has one L1
        rows = synthetic_rows(3, 1, labels=("French",), seed=seed)
        tables.append(f"{name}={write_csv(folder / f'{name}.csv', rows)}")
    return [*tables, members, *(f"{name}:{path}" for name, path in written.items())]


@pytest.fixture(scope="module")
def tiny(folder):
    texts = [corpora.essay(label, 0, 20) for label in LABELS]
    bert, gpt2 = tiny_bert(folder / "bert", texts, width=8), tiny_gpt2(folder / "gpt2", texts, width=8)
    # Each training run collects garbage, and would walk through all the imported libraries to do so.
    gc.freeze()
    yield lambda name: f"{name}={gpt2 if 'gpt2' in name else bert}"
    gc.unfreeze()


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.usefixtures("few_resamples", "chat")
def test_a_smoke_run_fills_every_cell(name, cli, data, tiny, folder, tmp_path, monkeypatch):
    if name not in PLOTTED:
        monkeypatch.setattr("nativelang.recipes.runner.write_plot", lambda *_: None)
    if name == "recipes/llm/baseline.yaml":  # it needs test labels, which only the LDC's release has
        ldc = corpora.write_toefl11(folder / "ldc", 8, ("DEU", "FRA"))
        data = [f"toefl11:{ldc}" if one.startswith("toefl11:") else one for one in data]
    recipe = read_recipe(ROOT / name)
    used = {checkpoint for cell in recipe.cells for checkpoint in checkpoints(cell.system.options)}
    swaps = [word for checkpoint in used for word in ("--checkpoint", tiny(checkpoint))]
    result = cli("run", ROOT / name, *data, "--smoke", "--out", tmp_path, "--work", folder / "work", *swaps)
    assert result.code == 0, result.err
    assert "Its figures mean nothing" in result.out
    cells = json.loads((tmp_path / "results.json").read_text())["cells"]
    assert [cell["name"] for cell in cells] == [cell.name for cell in recipe.cells]
    assert all(cell["n"] and set(recipe.metrics) <= set(cell["figures"]) for cell in cells)
    if name in PLOTTED:
        # Our results are drawn in this blue, and the legend alone has under 100 pixels of it.
        pixels = np.asarray(Image.open(tmp_path / "plot.png").convert("RGB"))
        assert np.all(pixels == (0x2B, 0x6C, 0xB0), axis=-1).sum() > 200
    assert any(cell["paired"] for cell in cells) == (len({cell["row"] for cell in cells}) > 1)
    assert all(bool(cell["leaks"]) == (cell["protocol"] == "published") for cell in cells)


def test_the_benchmark_never_trains_on_a_member_of_parliament_whom_it_tests(data):
    """Most of those who speak English have translated speeches too."""
    recipe = read_recipe(ROOT / "recipes/cross-corpus/benchmark.yaml")
    (cell,) = select(recipe, ["Europarl as extra data"], ["Europarl"], "both").cells
    cell_data = cell.shrunk().data
    (split,) = Corpora(corpus_paths(data, [cell])).splits(cell_data)
    tested = {author.rpartition("mep:")[2] for author in split.test.documents["author"]}
    trained = {author.rpartition("mep:")[2] for author in split.extra.documents["author"]}
    assert tested and trained and tested.isdisjoint(trained)


def test_the_manual_lists_every_recipe_and_no_other():
    manual = (ROOT / "docs/guides/recipes.md").read_text(encoding="utf-8")
    listed = {
        f"recipes/{folder}/{name}.yaml"
        for folder, names in re.findall(r"(?m)^\| `([\w-]+)/` \|(.*)", manual)
        for name in re.findall(r"`(.+?)`", names)
    }
    assert listed == set(RECIPES)


def test_a_grid_gives_each_published_figure_to_its_own_settings():
    cells = read_recipe(ROOT / "recipes/steinbakken/1a-grid.yaml").cells
    best = max(cells, key=lambda cell: cell.published.get("accuracy", 0)).system.options
    assert (best.epochs, best.learning_rate) == (5, 3e-5)
    cells = read_recipe(ROOT / "recipes/steinbakken/3-base-models.yaml").cells
    best = max(cells, key=lambda cell: cell.published.get("accuracy", 0))
    assert (best.row, best.system.options.max_features) == ("MLP char4, cap none", None)
