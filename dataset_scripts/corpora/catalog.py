"""The corpora that have a builder: their terms, and where to get them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nativelang.core.labels import MODEL_LABELLED

IMITATED = "imitated"


@dataclass(frozen=True)
class Corpus:
    name: str  # before the colon in `name:PATH`, and in each row's `corpus`
    builder: str  # "module:Class" in this package, imported on use
    title: str
    credit: str
    licence: str
    # Whether its terms forbid, or do not clearly allow, publishing its texts or models trained on them.
    restricted: bool
    source: str  # completes "Get it ..."
    licence_id: str = "other"  # as the Hub names it
    url: str | None = None
    sha256: str | None = None
    table: str | None = None  # the pattern of a file of it that a user could also give as a plain table
    folder: Path | None = None  # where it lies, if it ships with the package


_CORPORA = (
    Corpus(
        IMITATED, "imitated:Imitated", "Imitated learners", "synthetic texts, written by a language model",
        "Apache-2.0", False, "with `imitated:`, as it ships with nativelang", "apache-2.0",
        folder=Path(__file__).parents[1] / "imitated",
    ),
    Corpus(
        "fce", "exams:Fce", "FCE", "Yannakoudakis, Briscoe and Medlock (2011)",
        "non-commercial research and education only; no redistribution", True,
        "with `fce: --accept-licence`, or from the BEA-2019 shared task's site",
        url="https://www.cl.cam.ac.uk/research/nl/bea2019st/data/fce_v2.1.bea19.tar.gz",
        table=r"fce\.(train|dev|test)\.json",
    ),
    Corpus(
        "merlin", "exams:Merlin", "MERLIN", "Wisniewski, Abel and others, the MERLIN project",
        "CC BY-SA 4.0", False, "from the MERLIN project, as its plain-text release", "cc-by-sa-4.0",
    ),
    Corpus(
        "voice", "speech:Voice", "VOICE",
        "the Vienna-Oxford International Corpus of English, University of Vienna",
        "CC BY-NC-SA 3.0", False, "from the University of Vienna, as VOICE 2.0 XML", "cc-by-nc-sa-3.0",
    ),
    Corpus(
        "pelic", "coursework:Pelic", "PELIC", "Juffs, Han and Naismith (2020), University of Pittsburgh",
        "CC BY-NC-ND 4.0", True,
        "with `pelic: --accept-licence`, or from ELI-Data-Mining-Group/PELIC-dataset on GitHub",
        "cc-by-nc-nd-4.0",
        url="https://github.com/ELI-Data-Mining-Group/PELIC-dataset/raw/master/PELIC_compiled.csv",
        sha256="96652190aa83720c4d3214f86aa4858faed59cf9245be4491eb312631c297dab",
        table=r"PELIC_compiled\.csv",
    ),
    Corpus(
        "europarl", "speech:Europarl", "Europarl",
        "© European Union, 1996-2011. Source: European Parliament, verbatim reports "
        "(europarl.europa.eu/plenary), through Koehn (2005) and mjlaali/Europarl-ConcoDisco",
        "reuse is allowed with credit", False, "as the Europarl-13 tables, which have no public address",
        table=r"(translated|own-english)\.jsonl",
    ),
    Corpus(
        "toefl11", "exams:Toefl11", "TOEFL11", "Blanchard and others (2013), Educational Testing Service",
        "the LDC's or the shared task's user agreement", True,
        "from the Linguistic Data Consortium, as LDC2014T06",
    ),
    Corpus(
        "write-and-improve", "exams:WriteAndImprove", "Write & Improve 2024",
        "the Write & Improve Corpus 2024, Cambridge University Press & Assessment",
        "non-commercial research and education only; no redistribution, and no published models", True,
        "by the form at englishlanguageitutoring.com", table=r"en-writeandimprove2024-corpus\.tsv",
    ),
    Corpus(
        "icnale", "coursework:Icnale", "ICNALE", "Ishikawa (2013), Kobe University", "for registered users",
        True, "by registering at language.sakura.ne.jp/icnale, as the Written Essays",
    ),
    Corpus(
        "icle", "coursework:Icle", "ICLE", "Granger, Dupont, Meunier, Naets and Paquot (2020), UCLouvain",
        "UCLouvain's licence", True, "from UCLouvain's Centre for English Corpus Linguistics, as ICLEv3",
    ),
    Corpus(
        "reddit-l2", "reddit:RedditL2", "Reddit-L2", "Rabinovich, Tsvetkov and Wintner (2018)",
        "given on request; the posts belong to their writers", True, "on request from its authors",
        table=r"reddit\..+\.tok\.clean\.csv",
    ),
    Corpus(
        "reddit-l2.1", "reddit:RedditL21", "Reddit-L2.1", "built from Reddit dumps, after Vian (2023)",
        "Reddit's terms; the posts belong to their writers", True,
        "from an archive of Reddit dumps, the European forums among them",
    ),
    Corpus(
        "lang8", "online:Lang8", "Lang-8", "Mizumoto and others (2011), NAIST",
        "given on request, for research and education", True,
        "on request from NAIST, as the raw Lang-8 Learner Corpora",
    ),
    Corpus(
        "italki", "online:Italki", "italki", "Hudson and Jaf (2018)",
        "italki's terms; the texts belong to their writers", True,
        "from someone who has collected it: its authors say that their tools probably no longer work",
    ),
    Corpus(
        "twitter11", "online:Twitter11", "Twitter11", "Edvardsen (2021)",
        "Twitter's terms; the posts belong to their writers", True, "from its author; it has no public files",
    ),
)  # fmt: skip
CORPORA = {corpus.name: corpus for corpus in _CORPORA}


def find_corpus(name: str) -> Corpus | None:
    """The corpus with this name, however it is punctuated. None for a user's own data."""
    by_letters = {"".join(filter(str.isalnum, known)): corpus for known, corpus in CORPORA.items()}
    return by_letters.get("".join(filter(str.isalnum, name.removesuffix(MODEL_LABELLED).lower())))


def known_corpora(names: Iterable[str]) -> list[Corpus]:
    """The corpora behind some rows' `corpus` values, each once."""
    return list(dict.fromkeys(filter(None, map(find_corpus, sorted(set(names))))))
