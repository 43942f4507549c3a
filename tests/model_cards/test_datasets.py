"""An exported corpus on the Hub."""

from datasets import ClassLabel, load_dataset
from huggingface_hub import DatasetCard, ModelCard
from support.cards import run_snippets
from support.corpora import write_reddit_l2

from nativelang import load_corpus

REPO = "tester/corpus"


def test_reddit_l2_is_pushed_on_confirmation_and_loads_in_plain_datasets(cli, hub, tmp_path):
    raw, folder = write_reddit_l2(tmp_path / "reddit"), tmp_path / "export"
    assert cli("export", f"reddit-l2:{raw}", "--out", folder, "--configs", "default,in-domain").code == 0
    code, _, err = cli("push", folder, REPO)
    assert code == 2 and "the posts belong to their writers" in err and not hub.requests
    assert cli("push", folder, REPO, "--space", "--confirm-rights").code == 2
    assert cli("push", folder, REPO, "--confirm-rights").code == 0
    repository = hub.repositories["dataset", REPO]
    assert repository.private and not any(name.endswith((".key", ".py")) for name in repository.files)

    pushed, local = load_dataset(REPO, "in-domain"), load_dataset(str(folder), "in-domain")
    assert pushed["train"].features["label"] == ClassLabel(names=["English", "French", "German"])
    assert {"train", "test"} <= set(pushed)
    assert all(pushed[split].to_list() == local[split].to_list() != [] for split in local)
    [snippet] = run_snippets(DatasetCard.load(REPO).text)
    assert len(snippet["data"]["train"]) > len(pushed["train"])

    # The corpus's terms follow it through the Hub into a model.
    assert cli("train", REPO, "--data-config", "in-domain", "--out", tmp_path / "model").code == 0
    assert ModelCard.load(tmp_path / "model/README.md").data.datasets == ["reddit-l2"]
    assert "Reddit-L2" in cli("push", tmp_path / "model", "tester/l1").err.splitlines()[-1]


def test_a_dataset_is_read_by_its_id_and_revision(cli, hub, learners_csv, new_learners_csv, tmp_path):
    revisions = []
    for table in (learners_csv, new_learners_csv):
        cli("export", table, "--out", tmp_path / "export", "--configs", "default", "--overwrite")
        assert cli("push", tmp_path / "export", REPO).code == 0
        revisions.append(hub.repositories["dataset", REPO].head)
    assert len(load_corpus(REPO)["train"]) == 80
    assert len(load_corpus(f"{REPO}@{revisions[0]}")["train"]) == 180
    for name in ("tester/none", f"{REPO}@v9"):
        code, _, err = cli("train", name, "--out", tmp_path / "model")
        assert code == 2 and name.partition("@")[0] in err.splitlines()[-1]


def test_the_imitations_need_no_confirmation_and_their_card_says_what_they_are(cli, hub, tmp_path):
    assert cli("export", "imitated:", "--max-per-label", 3, "--out", tmp_path / "export").code == 0
    assert cli("push", tmp_path / "export", REPO).code == 0
    card = DatasetCard.load(REPO)
    assert "synthetic" in card.data.tags and card.data.license == "apache-2.0"
    for claim in ("are synthetic", "A language model wrote", "## Writing more", "never a test set"):
        assert claim in card.text
    for untrue in ("search engine", "anonymised", "their writer's", "restrict"):
        assert untrue not in card.text
    assert [part["split"] for config in card.data.configs for part in config["data_files"]] == ["train"]
    assert "Add --calibrate-on" in cli("train", REPO, "--out", tmp_path / "model").err
