format_version: 3
title: Vian, experiment I, BERT by training corpora
source: Vian (2023)
notes:
  - Each corpus is capped at the largest count per L1 that the thesis lists for it.
  - Lang-8's Mandarin counts as Chinese here. The thesis has no Chinese texts from Lang-8.
  - A test leaves out the L1s that the training corpora lack. Texts says how many remain.
  - The shortest text (5 words) and the longest piece (512 tokens) are our choices.
  - To choose corpora by this table is to choose on the test sets. The later experiments are marked for that.
metrics: [accuracy]

defaults:
  typography: kept
  pool_corpora: true
  data: {keep_all_words: true, cleaning: vian, language: English, min_words: 5}
  method: classifier
  options:
    model: google-bert/bert-base-uncased
    max_tokens: 512
    learning_rate: 2e-5
    epochs: 3
    batch_size: 8
    class_weights: false
    validation_share: 0

columns:
  - name: Twitter11
    test: {corpus: twitter11, data_config: posts}
  - name: TOEFL11
    test: {corpus: toefl11, split: all}

rows:
  - name: FCE, italki and Lang-8
    train:
      - {corpus: fce, split: all}
      - {corpus: italki, split: all, max_per_label: 14323}
      - {corpus: lang8, max_per_label: 168082}
    published: {Twitter11: .240, TOEFL11: .520}

  - name: Reddit-L2 and L2.1
    train:
      - {corpus: [reddit-l2, reddit-l2.1], max_per_label: 258033}
    published: {Twitter11: .174, TOEFL11: .159}

  - name: all five
    train:
      - {corpus: fce, split: all}
      - {corpus: italki, split: all, max_per_label: 14323}
      - {corpus: lang8, max_per_label: 168082}
      - {corpus: [reddit-l2, reddit-l2.1], max_per_label: 258033}
    published: {Twitter11: .220, TOEFL11: .499}
