"""The shipped model for learners. The paragraphs are synthetic, and are none of its training texts."""

import json

import pytest
from support import corpora
from support.real_data import real

import nativelang
from nativelang import Identifier
from nativelang.ready.build import RECIPES
from nativelang.ready.catalog import MODELS, place_of
from nativelang.recipes.recipe import read_recipe
from nativelang.storage.manifest import read_manifest

pytestmark = pytest.mark.filterwarnings("ignore::nativelang.core.errors.ModelCaution")

FOLDER = place_of("learner")
LEARNERS = {
    "French": "I write you because I would like to have some informations about the formation that you "
    "propose. Indeed, I work in this society since three years and I am very interesting by the "
    "developpement of my competences. Moreover, it will permit me to discover an other domain. According to "
    "me, it is important to profit of this occasion. Could you precise me the planning and the price ? "
    "To conclude, I hope that you will can answer me rapidly !",
    "German": "I am of the opinion, that the bicycle course should take place also in the winter. Since two "
    "years I drive every day with the bike to work and I made the experience, that it makes really fun. On "
    "the one side you have the possibility to do something for your health, on the other side you become "
    "fresh air. Therefore I would be happy, if you could send me the informations until Friday. "
    "Furthermore I want to know, if there are already free places.",
    "Japanese": "I belonged to brass band club when I was a junior high school student. At first, I couldn't "
    "play well. So I practiced very hard every day. My seniors taught me kindly. Thanks to them, I could "
    "win the prize. I was very glad. I think club activity is important. I have two reasons. First, we can "
    "make many friends. Second, we can learn various things. For example, manners, patience and so on. "
    "Recently, I entered university. So I want to challenge new things. I will do my best.",
    "Russian": "Nowadays exists opinion, that young people must to live separately from parents. As for me, "
    "I can't agree with this point of view. First of all, rent of flat is very expensive and student has not "
    "opportunity to earn such money. Besides, in hostel I felt myself not comfortable, because neighbours "
    "were noisy. From the other side, independent life allows to receive useful experience. To sum up, I "
    "want to say, that it depends from character of person.",
}
FLUENT = [
    "The committee has spent the better part of a year reviewing the proposal, and it remains unconvinced "
    "that the savings would outweigh the disruption. While the case for reform is widely accepted, the "
    "evidence put before us suggests that the burden would fall on those least able to bear it. We "
    "therefore recommend that the scheme be shelved until an independent assessment has been carried out.",
    "I'd been meaning to clear out the shed for ages, and last weekend I finally got round to it. Turns out "
    "we've been hanging on to three broken lawnmowers, none of which anyone remembers buying. By the time "
    "I'd hauled the lot to the tip it was chucking it down, so I gave up on the rest and put the kettle on. "
    "It'll keep until spring, or so I keep telling myself.",
]


@pytest.fixture(scope="module")
def model():
    return Identifier.from_pretrained("learner")


def test_it_is_small_made_by_its_recipe_and_has_no_weight_from_a_restricted_corpus():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 12_000_000
    manifest = read_manifest(FOLDER)
    settings = read_recipe(RECIPES / "learner.yaml").cells[0].system.plan.settings()
    assert manifest.options.items() <= settings["options"].items()  # the others came later
    assert manifest.preprocessing == settings["preprocessing"]
    assert manifest.training["corpora"] == ["imitated", "europarl"] and len(manifest.labels) == 20
    assert not manifest.calibration.get("offsets")
    assert MODELS["learner"].caution in (FOLDER / "README.md").read_text(encoding="utf-8")


def test_learners_get_their_label(model):
    assert [answer.label for answer in model.predict(list(LEARNERS.values()))] == list(LEARNERS)


@pytest.mark.parametrize("candidates", [None, ["French", "Japanese"]])
def test_fluent_english_gets_no_label(model, candidates):
    answers = model.predict(FLUENT, candidates=candidates)
    assert {(answer.status, answer.label, answer.doubt) for answer in answers} == {
        ("uncertain", None, "no_sign")
    }


def test_an_explanation_points_at_the_learners_wording(cli):
    answer = json.loads(cli("predict", "learner", "--explain", "--text", LEARNERS["French"]).out)
    leading = answer["explanation"]["evidence"][0]
    assert leading["label"] == "French" and "very interesting by" in json.dumps(leading)


def test_the_corpus_that_it_was_calibrated_on_is_still_a_test_set(model):
    result = nativelang.evaluate(model, f"fce:{real('fce')}", min_authors=60)
    assert len(result.table) == 1227 and result.metrics["accuracy"] > 0.34


def test_it_can_be_built_again(cli, few_imitations, tmp_path):
    data = f"fce:{corpora.write_fce(tmp_path / 'fce')}", f"europarl:{corpora.write_europarl(tmp_path / 'ep')}"
    assert cli("models", "--build", "learner", *data, "--out", tmp_path / "model").code == 0
    built, shipped = Identifier.from_pretrained(tmp_path / "model"), read_manifest(FOLDER)
    assert built.calibration.gate is not None
    assert all(
        built.training[key] == shipped.training[key] for key in ("corpora", "calibrated_on", "caution")
    )
    assert len(nativelang.evaluate(built, data[0]).table) == 18  # though it was calibrated on these
