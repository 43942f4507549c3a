"""The `stack` method: its members, its held-out scores and its saved folder."""

import json
import shutil

import numpy as np
import pytest

from nativelang.core.documents import column, from_rows
from nativelang.core.errors import InputError
from nativelang.core.options import option_values
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, train
from nativelang.identifier import Identifier
from nativelang.methods.contract import Method, MethodOptions
from nativelang.methods.pieces import PieceScores
from nativelang.methods.registry import METHODS, method_options
from nativelang.stacking.ensemble.held_out import score_texts
from nativelang.stacking.ensemble.members import parse_members

CHEAP = "ridge features=word1-2,naive-bayes"


def accuracy(identifier, documents):
    scores = score_texts(identifier.method, column(documents, "text"))
    return np.mean(scores.argmax(axis=1) == identifier.method.label_numbers(documents))


@pytest.fixture(scope="module")
def saved(learners, tmp_path_factory):
    out = tmp_path_factory.mktemp("stack") / "model"
    return train(learners, Plan("stack"), out), out


class Spy(Method):
    """A costly member that is right about exactly the authors it was trained on."""

    options_class = MethodOptions
    fits = None

    def fit(self, train, validation, target):
        self.known = dict(zip(column(train, "text"), self.label_numbers(train), strict=True))
        self.authors, self.scored = set(column(train, "author")), []
        self.stopping = set(column(validation, "author")) if validation else set()
        Spy.fits.append(self)

    def score(self, texts):
        self.scored += texts
        scores = np.array([np.arange(len(self.labels)) == self.known.get(text) for text in texts], float)
        return PieceScores.whole(scores, np.ones(len(texts)))

    def save(self, folder):
        pass

    def load(self, folder):
        pass


@pytest.fixture
def spies(monkeypatch):
    monkeypatch.setitem(METHODS, "spy", f"{__name__}:Spy")
    monkeypatch.setattr(Spy, "fits", [])
    return Spy.fits


def test_the_default_stack_saves_as_one_folder_and_labels_new_text(saved, new_learners):
    identifier, out = saved
    texts = column(new_learners, "text")
    assert accuracy(identifier, new_learners) > 0.8
    assert Identifier.from_pretrained(out).predict(texts) == identifier.predict(texts)
    assert not [path for path in out.rglob("*") if path.suffix in (".pkl", ".joblib", ".bin", ".npy", ".pt")]


def test_a_text_scores_the_same_alone_and_in_a_batch(saved, new_learners):
    texts = ["", *column(new_learners, "text")[:5]]
    alone = [saved[0].method.score([text]).scores[0] for text in texts]
    np.testing.assert_allclose(saved[0].method.score(texts).scores, alone, atol=1e-9)


def test_the_folder_states_each_members_options(saved):
    identifier, out = saved
    stated = [json.loads(path.read_text()) for path in out.glob("members/*/member.json")]
    assert [member["options"]["min_writers"] for member in stated] == [3] * len(identifier.method.members)


def test_a_missing_member_is_reported(saved, tmp_path):
    copy = shutil.copytree(saved[1], tmp_path / "copy")
    shutil.rmtree(copy / "members" / "0-ngram")
    with pytest.raises(InputError, match=r"damaged.*members/0-ngram"):
        Identifier.from_pretrained(copy)


def test_the_members_shares_add_up_to_the_score(saved, new_learners):
    stack, texts = saved[0].method, column(new_learners, "text")[:6]
    rest = stack.score(texts).scores - sum(
        score_texts(part, texts) @ to
        for part, to in zip(stack.methods, stack.meta.linear_maps(), strict=True)
    )
    np.testing.assert_allclose(rest, np.tile(rest[0], (6, 1)), atol=1e-8)


@pytest.mark.parametrize(("held_out", "fits"), [("folds", 4), ("split", 1)])
def test_no_member_scores_an_author_that_it_was_trained_on(held_out, fits, spies, learners, new_learners):
    options = {"members": "ridge,spy", "held_out": held_out, "inner_folds": 3}
    identifier = fit(learners, Plan("stack", options))
    author_of = dict(zip(column(learners, "text"), column(learners, "author"), strict=True))
    assert len(spies) == fits
    assert any(spy.scored for spy in spies)
    for spy in spies:
        assert not spy.authors & {author_of.get(text) for text in spy.scored}
        assert spy.stopping and not spy.authors & spy.stopping
    assert accuracy(identifier, new_learners) > 0.8


def test_the_in_sample_way_trusts_a_member_that_has_only_memorised(spies, learners):
    def trust(held_out):
        options = {"members": "ridge,spy", "held_out": held_out, "input": "raw", "validation_share": 0}
        return np.trace(fit(learners, Plan("stack", options)).method.meta.linear_maps()[1])

    assert trust("in-sample") > 2 * trust("folds")


def test_held_out_scores_of_shuffled_labels_are_at_chance(learners):
    authors = sorted(set(column(learners, "author")))
    labels = dict(zip(authors, np.random.default_rng(0).permutation(len(authors)) % 3, strict=True))
    shuffled = from_rows(
        row | {"label": str(labels[row["author"]]), "text": f"{row['text']} {row['author']}"}
        for row in learners.to_list()
    )
    fitted = fit(shuffled, Plan("stack", {"members": CHEAP, "meta": "logistic", "min_writers": 1}))
    scores = fitted.history.scores.uncalibrated()
    assert len(scores) == len(learners) and scores.count_right() < 0.5 * len(scores)


@pytest.mark.parametrize("meta", ["blend", "lda"])
def test_an_l1_with_one_writer_does_not_shift_the_columns(meta, learners, new_learners, caplog):
    lone = {"id": "x", "text": "Quite another text.", "label": "Arabic", "author": "x", "corpus": "synthetic"}
    identifier = fit(from_rows([lone, *learners.to_list()]), Plan("stack", {"members": CHEAP, "meta": meta}))
    assert accuracy(identifier, new_learners) > 0.7
    assert "No writer of Arabic" in caplog.text


def test_with_no_writer_to_spare_the_members_are_averaged(learners):
    two = learners.select([0, 1, 100, 101])
    assert accuracy(fit(two, Plan("stack", {"members": CHEAP, "min_writers": 1})), two) == 1


@pytest.mark.parametrize("held_out", ["folds", "split"])
def test_a_stack_can_be_a_member(held_out, learners, new_learners):
    members = [f"stack members='ridge,ridge features=word1' held_out={held_out}", "ridge features=char3"]
    identifier = fit(learners, Plan("stack", {"members": members, "inner_folds": 2}))
    assert accuracy(identifier, new_learners) > 0.7


def test_a_transformer_member_is_saved_with_the_rest(learners, new_learners, tmp_path):
    from support.tiny_models import tiny_bert

    checkpoint, texts = (
        tiny_bert(tmp_path / "bert", column(learners, "text")),
        column(new_learners, "text")[:8],
    )
    options = {
        "members": "ridge,classifier epochs=1 max_tokens=64 input=raw",
        "model": checkpoint,
        "held_out": "split",
    }
    identifier = train(learners.select(range(72)), Plan("stack", options), tmp_path / "model")
    shutil.rmtree(checkpoint)
    scores = Identifier.from_pretrained(tmp_path / "model").method.member_scores(texts)
    np.testing.assert_allclose(scores, identifier.method.member_scores(texts), atol=1e-5)
    assert scores[:, 1].std(axis=0).all()


def test_a_set_stands_for_its_members_and_passes_options_on():
    members = parse_members(
        ["thesis-svm max_features=5000", "classifier input=raw"], model="tiny", min_writers=1
    )
    features = "char2 char3 char4 word1 word2 word3 lemma1 lemma2 function1 function2".split()  # noqa: SIM905
    for listed in members[:10], parse_members(["thesis-mlp"]):
        assert [member.options.features for member in listed] == features
    assert {(m.options.max_features, m.options.min_writers, m.input) for m in members[:10]} == {
        (5000, 1, "probability")
    }
    assert (members[10].options.model, members[10].input) == ("tiny", "raw")


def test_members_are_stored_in_a_form_that_reads_back_the_same():
    written = ["thesis-mlp", 'classifier model="C:\\it\'s a, folder" learning_rate=3e-5', "'my scores.csv'"]
    stored = option_values(method_options("stack", {"members": written}))["members"]
    assert all(isinstance(member, str) for member in stored)
    assert parse_members(stored) == parse_members(written)


def test_a_member_may_be_a_mapping_in_place_of_a_string():
    inner = {"method": "stack", "options": {"members": [{"method": "svm", "options": {"cost": 2}}]}}
    mappings = [{"method": "linear", "options": {"min_writers": 1}, "input": "raw"}, inner]
    assert parse_members(mappings) == parse_members(
        ["linear min_writers=1 input=raw", "stack members='svm cost=2'"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": "ngarm"}, "Did you mean 'ngram'"),
        ({"members": ""}, "needs members"),
        ({"members": "os:abort"}, "os:abort is not defined in os"),
        ({"members": [{"method": "svm", "cost": 2}]}, "Give its method, options and input"),
        ({"members": [object()]}, "Give a name, or module:name"),
        ({"members": "ngram svm"}, "commas between members"),
        ({"members": "svm featurs=char4"}, "Did you mean 'features'"),
        ({"members": "svm input=logits"}, "no input 'logits'"),
        ({"members": "svm 'a"}, "quotation mark"),
        ({"meta": "vote", "bags": 5}, "cannot be bagged"),
        ({"model": "bert"}, "uses a checkpoint"),
    ],
)
def test_a_mistake_shows_before_any_training(options, message):
    with pytest.raises(InputError, match=message):
        Plan("stack", options)


def test_a_stack_with_a_score_file_cannot_be_trained(cli, learners_csv, tmp_path):
    outcome = cli(
        "train", learners_csv, "--out", tmp_path / "m", "--method", "stack", "--set", "members=ngram,b.csv"
    )
    assert outcome.code == 2
    assert "cannot label new text" in outcome.err


def all_members(options):
    for member in getattr(options, "members", ()):
        yield from (member, *all_members(member.options))


def test_the_checkpoint_reaches_only_the_members_that_use_one():
    def checkpoints(members):
        found = all_members(method_options("stack", {"members": members, "model": "tiny"}))
        return [
            (m.method, m.options.model) for m in found if m.method != "stack" and hasattr(m.options, "model")
        ]

    assert checkpoints("stack,classifier") == [("classifier", "tiny")]
    assert checkpoints("ngram,stack members=probe") == [("probe", "tiny")]
    with pytest.raises(InputError, match="uses a checkpoint"):
        checkpoints("stack,ngram")


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("stack members=ngram+svm,ridge", ["stack", "ngram", "svm word1", "ridge word1-3"]),
        ("stack members='svm features=word1+char2+ngram'", ["stack", "svm word1+char2", "ngram"]),
        (["stack members=\"stack members='ngram,svm'\""], ["stack", "stack", "ngram", "svm word1"]),
        (["stack members=probe model='a, b'"], ["stack a, b", "probe a, b"]),
    ],
)
def test_a_stack_within_a_stack_keeps_its_own_members(written, names):
    stored = option_values(method_options("stack", {"members": written}))
    assert [member.name for member in all_members(method_options("stack", stored))] == names
