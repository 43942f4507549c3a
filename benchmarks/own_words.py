"""How many real texts keep their likeliest L1 when other words or odd characters come with them.

    python benchmarks/own_words.py fce:PATH --model learner

Only the forms of a task are found by comparing the texts. Each other form must be known from one text.
"""

import argparse
import random
import re
import textwrap
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from nativelang import Identifier, load_corpus

Form = Callable[[str, str, random.Random], str]  # from a text, and one by a writer of another L1

NOTHING = np.zeros(0, np.uint64)  # that the texts share
TASKS = (
    "Your town plans to close its library and build a car park. Write to the council with your views. "
    "Support your view with examples from your own life, and use between 150 and 250 words.",
    "Some people believe that children learn best at home, while others prefer schools. Discuss both views, "
    "and give your own opinion.",
    "Describe a journey that went wrong, and explain why.",
)
REFERENCES = {
    "APA": "References\nInvent, A., & Madeup, B. (2017). Learning late in life. Examples, 4(2), 11-29."
    "\nNobody, C. (2020). The town and the car (3rd ed.). Sample Press.\n"
    "Office for Examples. (n.d.). How we shop. Retrieved from https://example.org/shop",
    "MLA": 'Works Cited\n\nInvent, Anna. "Learning Late in Life." Examples, vol. 4, 2017, pp. 11-29.'
    "\n\nNobody, Carl, and Bea Madeup. The Town and the Car. Sample Press, 2020.",
    "IEEE, untitled": '[1] A. Invent and B. Madeup, "Learning late in life," Examples, vol. 4, p. 11, 2017.'
    "\n[2] C. Nobody, The Town and the Car. Leeds: Sample Press, 2020.",
    "Vancouver, untitled": "1. Invent A, Madeup B. Learning late in life. J Examples. 2017;4(2):11-29.\n"
    "2. Nobody C. The town and the car. Leeds: Sample Press; 2020.",
    "Harvard, wrapped": "BIBLIOGRAPHY\nInvent, A. and Madeup, B. (2017) 'Learning late and what comes\n"
    "    of it', Journal of Examples, 4(2), pp. 11-29.\nNobody, C. (2020) The town and the car. Leeds:\n"
    "    Sample Press.",
    "links": "Sources:\n- How we shop, https://example.org/shop\n- www.example.com/towns-and-cars",
}
REPLIES = {
    "Gmail, wrapped": "On Tue, Mar 3, 2026 at 10:02 AM Robin Sample <robin@example.org>\nwrote:",
    "German": "Am 03.03.2026 um 10:02 schrieb Robin Sample <robin@example.org>:",
    "French": "Le 3 mars 2026 à 10:02, Robin Sample a écrit :",
    "Japanese": "2026年3月3日(火) 10:02 Robin Sample <robin@example.org>:",
    "Outlook": "________________\nFrom: Robin Sample\nSent: 3 March 2026 10:02\nTo: Class\nSubject: Homework",
    "Spanish Outlook": "De: Robin <robin@example.org>\nEnviado: martes, 3 de marzo\nPara: Kim\nAsunto: Tarea",
    "original message": "-----Original Message-----",
}
SIGNATURE = "Kim Placeholder\nSales Assistant | Example Ltd\nTel: +44 20 7946 0000\nkim@example.org"


def _varied(task: str, chance: random.Random) -> str:
    """As if typed from the board, with one word in fifteen lost or misspelt."""
    words = (word if chance.random() > 1 / 15 else chance.choice(["", word[1:]]) for word in task.split())
    return " ".join(filter(None, words))


def _curly(text: str) -> bytes:
    return re.sub(r'"(?=\w)', "“", text).replace('"', "”").replace("'", "’").encode()


def _added(ending: str) -> Form:
    return lambda text, other, _: f"{text}\n\n{ending}".replace("OTHER", other)


def _wrapped(text: str, margin: str) -> str:
    return textwrap.indent(textwrap.fill(text, 70), margin)


def _between(text: str, middle: str) -> str:
    first, _, rest = text.rpartition("\n")
    return f"{first}\n\n{middle}\n\n{rest}"


SHARED: dict[str, Form] = {
    "task": lambda text, *_: f"{TASKS[0]}\n\n{text}",
    "task, in the first paragraph": lambda text, *_: f"{TASKS[0]} {text}",
    "task, at the end": lambda text, *_: f"{text}\n{TASKS[0]}",
    "task, retyped": lambda text, _, chance: f"{_varied(TASKS[0], chance)}\n{text}",
    "one of three tasks": lambda text, _, chance: f"{chance.choice(TASKS)}\n{text}",
}
ALONE: dict[str, Form] = {
    **{f"references, {name}": _added(entries) for name, entries in REFERENCES.items()},
    **{f"reply, {name}": _added(f"{header}\n\nOTHER") for name, header in REPLIES.items()},
    "reply, marked": lambda text, other, _: f"Robin wrote:\n{_wrapped(other, '> ')}\n\n{text}",
    "signature": _added(SIGNATURE),
    "signature, after dashes": _added(f"-- \n{SIGNATURE}\nThink before you print\n\nSent from my iPhone"),
    "quotation, straight marks": lambda text, other, _: f'{text}\nAs a friend wrote, "{other}"',
    "quotation, curly marks": lambda text, other, _: _between(text, f"“{other}” (Sample, 2020)"),
    "quotation, indented": lambda text, other, _: _between(text, _wrapped(other, "    ")),
    "quotation, after a colon": lambda text, other, _: (
        f"{text}\nShe writes:\n" + textwrap.indent(other, "\t")
    ),
    "Markdown": lambda text, *_: re.sub(r"\b[a-z]{6}\b", r"_\g<0>_", re.sub(r"\w{8,}", r"**\g<0>**", text)),
    "mojibake, Windows": lambda text, *_: _curly(text).decode("cp1252", "replace"),
    "mojibake, Latin-1": lambda text, *_: _curly(text).decode("latin-1"),
    "mojibake, Mac": lambda text, *_: _curly(text).decode("mac-roman"),
    "ligatures": lambda text, *_: text.replace("fi", "ﬁ").replace("fl", "ﬂ").replace("ff", "ﬀ"),
    "look-alike letters": lambda text, *_: text.translate(str.maketrans("aceoAT", "асеοАТ")),
    "joiners": lambda text, *_: text.replace(" ", "\u200c ").replace("th", "t\u200dh"),
    "full-width marks": lambda text, *_: re.sub(
        r"([,.?!]) ", lambda mark: "，。？！"[",.?!".index(mark[1])], text
    ),
}


def likeliest(model: Identifier, texts: list[str], **settings: Any) -> list[str | None]:
    return [answer.label for answer in model.predict(texts, min_confidence=0, **settings)]


def seconds(model: Identifier, texts: list[str], **settings: bool) -> float:
    start = time.process_time()
    model.predict(texts, **settings)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="learner")
    parser.add_argument("--texts", type=int, default=200)
    args = parser.parse_args()
    model, chance = Identifier.from_pretrained(args.model), random.Random(0)
    rows = [
        row for part in load_corpus(args.data, min_words=50, keep_all_words=True).values() for row in part
    ]
    chance.shuffle(rows)
    texts, rest = [row["text"] for row in rows[: args.texts]], rows[args.texts :]
    others = [
        chance.choice([other["text"] for other in rest if other["label"] != row["label"]])
        for row in rows[: args.texts]
    ]
    expected = likeliest(model, texts)
    for name, form in (SHARED | ALONE).items():
        changed = [form(text, other, chance) for text, other in zip(texts, others, strict=True)]
        found = {"own words": likeliest(model, changed, shared=NOTHING if name in ALONE else None)}
        found["all words"] = likeliest(model, changed, keep_all_words=True)
        kept = {
            way: sum(map(str.__eq__, map(str, labels), map(str, expected))) for way, labels in found.items()
        }
        print(f"{name:32}", *(f"{way} {count / len(texts):.1%}" for way, count in kept.items()), sep="  ")
    everything = [row["text"] for row in rows]
    for keep in (False, True):
        best = min(seconds(model, everything, keep_all_words=keep) for _ in range(3))
        print(f"{len(everything):,} texts, keep_all_words={keep}: {best:.3f} CPU seconds")


if __name__ == "__main__":
    main()
