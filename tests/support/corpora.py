"""Writers of each corpus's real layout, filled with synthetic text.

Each takes a folder, writes into it, and returns it, so that `f"fce:{write_fce(tmp_path)}"` is a DATA.
`writers` is the number per L1. Each L1 has a favourite word, so that a model has something to learn.
"""

import csv
import gzip
import json
import random

from nativelang.core.labels import find_country, normalise_label
from nativelang.readers.streams import zstd

WORDS = """the a I we they it is was have like think know go see make want people time school city work friend
family day year book music food train holiday because but and very often never always good new small"""
_WORDS = WORDS.split()

TOEFL_CODES = ("ARA", "DEU", "FRA", "HIN", "ITA", "JPN", "KOR", "SPA", "TEL", "TUR", "ZHO")
_SHARED_TASK = {"DEU": "GER", "FRA": "FRE", "ZHO": "CHI"}
LABELS = ("French", "German", "Spanish")


def sentences(label, seed, count=5):
    """Tokenised sentences of nine words, the same for the same arguments."""
    country = find_country(label)
    name = country.language if country else normalise_label(label)
    draw = random.Random(f"{label}/{seed}")
    words = [*_WORDS, *[name[::-1].lower()] * 4]
    return [" ".join(draw.choices(words, k=9)).capitalize() + " ." for _ in range(count)]


def essay(label, seed, count=5):
    return " ".join(sentences(label, seed, count))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def _people(labels, writers):
    """A number from 1, an L1, and the writer's position among that L1's."""
    pairs = [(label, position) for label in labels for position in range(writers)]
    return [(number, label, position) for number, (label, position) in enumerate(pairs, 1)]


def _split(position, writers, names):
    """The last tenth of the writers test, and the tenth before them are for development."""
    tenth = max(1, writers // 10)
    return names[(position >= writers - 2 * tenth) + (position >= writers - tenth)]


def fce_script(key, label, *paragraphs):
    answers = "".join(
        f"<answer{n}><question_number>{n}</question_number><coded_answer><p>{text}</p></coded_answer></answer{n}>"
        for n, text in enumerate(paragraphs, 1)
    )
    candidate = f"<candidate><personnel><language>{label}</language></personnel></candidate>"
    return f'<learner><head sortkey="{key}">{candidate}<text>{answers}</text></head></learner>'


def write_fce(folder, writers=6, labels=LABELS):
    root = folder / "fce-released-dataset"
    for number, label, position in _people(labels, writers):
        exam = "0100_2001_6" if position == 0 else "0100_2000_6"
        script = fce_script(
            f"TR{number}*{exam[:4]}*{exam[5:9]}*01", label, essay(label, number), essay(label, -number)
        )
        write(root / "dataset" / exam / f"doc{number}.xml", script)
    write(root / "outliers" / "0101_2001_6" / "doc9999.xml", fce_script("X", labels[0], "An outlier."))
    return folder


def write_fce_bea(folder, writers=6, labels=("fr", "de", "es")):
    lines = {"train": [], "dev": [], "test": []}
    for number, label, position in _people(labels, writers):
        for question in (1, 2):
            text = essay(label, (number, question))
            answer = {
                "id": f"TR{number}*0100*2000*01",
                "l1": label,
                "text": text,
                "q": str(question),
                "edits": [],
            }
            lines[_split(position, writers, list(lines))].append(json.dumps(answer) + "\n")
    for name, content in lines.items():
        write(folder / "fce" / "json" / f"fce.{name}.json", "".join(content))
    return folder


def write_imitated(folder, tasks=6, labels=LABELS):
    """One batch of learners, and one of natives."""
    for name, its_labels in (("learners", labels), ("natives", ["English"])):
        lines = []
        for task in range(tasks):
            lines.append(f"# task {task}")
            lines += [f"## {label}\n{essay(label, f'imitated {task}')}" for label in its_labels]
        write(folder / f"{name}.txt", "\n\n".join(lines))
    return folder


def write_merlin(folder, writers=6, labels=("French", "Polish", "Russian"), languages=("german",)):
    for language in languages:
        for number, label, _ in _people([*labels, "not reported"], writers):
            header = (
                f"METADATA\n\nGeneral:\nAuthor ID: {language}_{number}\nTask : a letter - ID: T{number % 2}\n"
                f"Mother tongue: {label}\n\nRating:\nOverall CEFR rating: B1\n\n-----\n\nLearner text: \n\n"
            )
            write(
                folder / "meta_ltext" / language / f"{language}_{number}.txt", header + essay(label, number)
            )
    return folder


def write_toefl11(folder, writers=10, labels=TOEFL_CODES[:3], packaging="ldc"):
    """`packaging` is "ldc", "2013" or "2017". The shared tasks come without test labels."""
    indexes = {}
    for number, label, position in _people(labels, writers):
        prompt, text = f"P{number % 8 + (packaging != '2017')}", essay(label, number)
        forms = {"original": text.replace(" .", "."), "tokenized": text}
        code, name = label if packaging == "ldc" else _SHARED_TASK.get(label, label), f"{number}.txt"
        entry = [name, prompt, code, "medium"]
        if packaging == "ldc":
            split, essays = _split(position, writers, ("training", "dev", "test")), "data/text/responses"
            indexes.setdefault(
                "data/text/index.csv", [["Filename", "Prompt", "Language", "Score Level"]]
            ).append(entry)
            index = f"data/text/index-{split}.csv"
        elif packaging == "2013":
            split = _split(position, writers, ("Training", "Development", "Test"))
            essays = f"NLI_2013_{split}_Data"
            index = f"{essays}/index-{split.lower()}.csv"
            del forms["original"]
        else:
            split, name = _split(position, writers, ("train", "dev", "test")), f"{number:05}.txt"
            essays, index = f"data/essays/{split}", f"data/labels/{split}/labels.{split}.csv"
            write(folder / f"data/speech_transcriptions/{split}/original/{name}", "Spoken words.")
            entry = [name[:-4], "P9", prompt, code]
            if split != "test":
                indexes.setdefault(index, [["test_taker_id", "speech_prompt", "essay_prompt", "L1"]])
        if split.lower() != "test":
            indexes.setdefault(index, []).append(entry)
        elif packaging != "2017":
            indexes.setdefault(index, []).append([name, prompt, "medium"])
        for form, content in forms.items():
            write(folder / essays / form / name, content)
    for index, rows in indexes.items():
        write_table(folder / index, rows)
    return folder


def write_reddit_l2(
    folder,
    writers=10,
    countries=("France", "Germany", "UK"),
    chunks=(2, 2),
    length=5,
    packaging="chunks",
    outsiders=2,
):
    """`chunks` is the number per user in each half, and `length` the sentences in one.

    `outsiders` more users per country write only outside the European forums. `packaging` is "chunks",
    "csv" or "raw"; the protocols need a `length` of 100 with the last two.
    """
    for half, forum, count in zip(
        ("europe_data", "non_europe_data"), ("europe", "cooking"), chunks, strict=True
    ):
        for country in countries:
            base, rows = folder / half / f"reddit.{country}.txt.tok.clean", []
            for position in range(writers + outsiders * (forum != "europe")):
                user = f"user_{country.lower()}_{position}"
                for chunk in range(1, count + 1):
                    lines = sentences(country, (half, user, chunk), length)
                    if packaging == "chunks":
                        write(base / user / f"chunk{chunk}", "\n".join(lines) + "\n")
                    rows += [] if packaging == "chunks" else [(user, forum, line) for line in lines]
            if packaging == "csv":
                write_table(
                    base.with_name(f"reddit.{country}.tok.clean.csv"), [("user", "subreddit", "post"), *rows]
                )
            elif packaging == "raw":
                write(base, "".join(f"[{user}] [{forum}] {line}\n" for user, forum, line in rows))
    return folder


def write_dump(path, posts):
    path.parent.mkdir(parents=True, exist_ok=True)
    # A stream of unknown size declares the full window, as the real dumps do.
    limits = zstd.CompressionParameter
    packer = zstd.ZstdCompressor(options={limits.window_log: 31, limits.hash_log: 10, limits.chain_log: 10})
    path.write_bytes(
        packer.compress("".join(json.dumps(post) + "\n" for post in posts).encode()) + packer.flush()
    )
    return path


def write_reddit_dumps(folder, writers=6, countries=("France", "Germany", "Spain"), posts=3):
    comments = [
        {
            "id": f"c{number}x{post}",
            "author": f"user_{number}",
            "subreddit": "cooking" if post else "europe",
            "author_flair_text": None if post else country,
            "body": essay(country, (number, post)),
            "created_utc": 1_600_000_000,
        }
        for number, country, _ in _people(countries, writers)
        for post in range(posts)
    ]
    write_dump(folder / "RC_2020-09.zst", comments)
    return folder


def write_lang8(folder, writers=6, labels=LABELS, texts=2):
    journals = [
        [
            f"{number}0{text}",
            str(number),
            "English",
            label,
            sentences(label, (number, text)),
            [["A correction."]],
        ]
        for number, label, _ in _people(labels, writers)
        for text in range(texts)
    ]
    write(folder / "lang-8-20111007-L1-v2.dat", "".join(json.dumps(journal) + "\n" for journal in journals))
    return folder


def write_italki(folder, writers=6, labels=LABELS, texts=2):
    lists = {name: ["document_id, author_id, L1, english_proficiency"] for name in ("train", "dev", "test")}
    for number, label, position in _people(labels, writers):
        for text in range(texts):
            write(folder / f"{number}0{text}.txt", essay(label, ("italki", number, text)))
            lists[_split(position, writers, list(lists))].append(
                f"{number}0{text}, {number}, {label.lower()}, 3"
            )
    for name, lines in lists.items():
        write(folder / f"labels.{name}.csv", "\n".join(lines) + "\n")
    return folder


def write_twitter11(folder, writers=6, labels=LABELS, posts=4):
    rows = [
        (
            f"user{number}",
            label,
            f"@friend {essay(label, ('tweet', number, post), 2)} https://t.example/{post}",
        )
        for number, label, _ in _people(labels, writers)
        for post in range(posts)
    ]
    write_table(folder / "tweets.csv", [("user", "l1", "tweet"), *rows])
    return folder


def write_pelic(folder, writers=6, labels=("Arabic", "Chinese", "Korean"), texts=2, length=6):
    """Every text also has a second version."""
    header = """answer_id anon_id L1 gender semester placement_test course_id level_id class_id question_id
    version text_len text tokens tok_lem_POS"""
    rows = [header.split()]
    for number, label, _ in _people(labels, writers):
        for question in range(texts):
            for version in (1, 2):
                text = essay(label, ("pelic", number, question, version), length)
                about = [f"ab{number}", label, "Female", "2006_fall", "", 149, 4, "g", question, version]
                rows.append([len(rows), *about, len(text.split()), text, text.split(), []])
    write_table(folder / "PELIC_compiled.csv", rows)
    return folder


def voice_event(name, speakers, turns):
    """`speakers` maps a corpus-wide id to L1 tags, and `turns` pairs such an id with markup."""
    people = "".join(
        f'<person sameAs="#{speaker}" xml:id="{name}_{speaker}"><langKnowledge>'
        + "".join(f'<langKnown level="L1" tag="{tag}"/>' for tag in tags)
        + "</langKnowledge></person>"
        for speaker, tags in speakers.items()
    )
    body = "".join(f'<u who="#{name}_{speaker}">{markup}</u>' for speaker, markup in turns)
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{people}</teiHeader><text>{body}</text></TEI>'
    )


def write_voice(folder, writers=6, labels=("fre", "ger", "spa"), events=2, length=12):
    speakers = {f"P{number}": [f"{label}-AT"] for number, label, _ in _people(labels, writers)}
    for event in range(1, events + 1):
        turns = [(name, essay(tags[0][:3], (name, event), length)) for name, tags in speakers.items()]
        write(
            folder / "VOICE2.0XML" / "XML" / f"EDcon{event}.xml",
            voice_event(f"EDcon{event}", speakers, turns),
        )
    return folder


def write_europarl(folder, writers=6, labels=("French", "German", "Polish"), in_english=6):
    """The first `in_english` members of each language also have a speech in their own English."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, speakers in (("translated", writers), ("own-english", in_english)):
        with gzip.open(folder / f"{name}.jsonl.gz", "wt", encoding="utf-8") as file:
            for number, label, position in _people(labels, writers):
                if position >= speakers:
                    continue
                text = essay(label, (name, number))
                row = {"id": str(number), "text": text, "label": label, "author": f"mep:{number}"}
                split = {0: "test", 1: "validation"}.get(position, "train")
                print(json.dumps(row | ({"split": split} if name == "translated" else {})), file=file)
    return folder
