format_version: 3
title: Vian, experiment III, domain-adversarial BERT
source: Vian (2023)
notes:
  - Each corpus is capped at the largest count per L1 that the thesis lists for it.
  - Lang-8's Mandarin counts as Chinese here. The thesis has no Chinese texts from Lang-8.
  - A test leaves out the L1s that the training corpora lack. Texts says how many remain.
  - The leak-free cells make no choice of corpora, and train on all five.
  - They adapt to TOEFL11's training essays, unlabelled, and test on its development set.
  - The shortest text (5 words) and the longest piece (512 tokens) are our choices.
metrics: [accuracy]

defaults:
  typography: kept
  pool_corpora: true
  data: {keep_all_words: true, cleaning: vian, language: English, min_words: 5}
  options:
    model: google-bert/bert-base-uncased
    max_tokens: 512
    learning_rate: 2e-5
    epochs: 3
    batch_size: 8
    class_weights: false
    validation_share: 0
  train:
    - {corpus: fce, split: all}
    - {corpus: italki, split: all, max_per_label: 14323}
    - {corpus: lang8, max_per_label: 168082}
  leak: the training corpora were chosen by their scores on the test corpora
  leak_free:
    test: {corpus: toefl11, split: validation}
    train:
      - {corpus: fce, split: all}
      - {corpus: italki, split: all, max_per_label: 14323}
      - {corpus: lang8, max_per_label: 168082}
      - {corpus: [reddit-l2, reddit-l2.1], max_per_label: 258033}

columns:
  - name: TOEFL11
    test: {corpus: toefl11, split: all}

rows:
  - name: BERT
    method: classifier
    published: {TOEFL11: .520}

  - &adversarial
    name: adversarial, the losses added
    method: adversarial
    options: {form: published, paced: false, domains: corpus}
    target: test
    leak: the unlabelled target is the test corpus itself
    leak_free:
      target: {corpus: toefl11, split: train}
    published: {TOEFL11: .097}

  - <<: *adversarial
    name: adversarial, with gradient reversal
    options: {form: reversal, paced: false, domains: corpus}
    published: none
