# Set OPENAI_BASE_URL, and name the server's model with --checkpoint MODEL=NAME.
format_version: 3
title: A large language model against n-grams
notes:
  - Zhang and Salle (2023) published .917 for GPT-4 with no training, on TOEFL11's 2013 test set and with a prompt of their own.
  - The TOEFL11 column needs the LDC's release, which has the labels of that set.
  - A large language model may have read these corpora, with their labels.
  - A corpus's licence may forbid sending its texts to a hosted service.
against: ngram

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: test}
  - name: FCE-14
    train: {corpus: fce, min_authors: 60}
    folds: 5

rows:
  - name: ngram

  - name: no training
    method: llm
    options: {name: MODEL, validation_share: 0}

  - name: no training, masked
    method: llm
    options: {name: MODEL, validation_share: 0}
    mask: true

  - name: calibrated
    method: llm
    options: {name: MODEL}

  - name: an example per L1
    method: llm
    options: {name: MODEL, examples: 1, validation_share: 0}

  - name: stacked with ngram
    method: stack
    options: {members: [ngram, llm name=MODEL], held_out: split}
