"""The examples that the Hub shows for a stock classifier, with the answers that it really gives."""

from pathlib import Path
from typing import Any

# Synthetic: no learner wrote these, and they come from no corpus.
EXAMPLES = (
    "I am living in this town since four years, and I need some advices for find a new flat near my office.",
    "Yesterday I have made my homeworks, because I thought, that the teacher will control them today.",
    "In my country, weather is very cold in winter, so every weekend we stay at home and watch old film.",
)


def widget_examples(folder: Path) -> list[dict[str, Any]]:
    """Each example with the scores of the saved weights, as `pipeline("text-classification")` gives them."""
    import torch
    from transformers import AutoModelForSequenceClassification

    from nativelang.trainers.common.pretrained import load_model, load_tokenizer

    # The method's own `score` would wait for the other processes of a launch, and only one saves.
    model, tokenizer = load_model(AutoModelForSequenceClassification, folder), load_tokenizer(folder)
    examples = []
    for number, text in enumerate(EXAMPLES, 1):
        with torch.inference_mode():
            logits = model(**tokenizer(text, truncation=True, return_tensors="pt")).logits[0]
        ranked = sorted(enumerate(logits.softmax(-1).tolist()), key=lambda pair: -pair[1])
        output = [
            {"label": model.config.id2label[label], "score": round(score, 6)} for label, score in ranked
        ]
        examples.append({"text": text, "example_title": f"Synthetic text {number}", "output": output})
    return examples
