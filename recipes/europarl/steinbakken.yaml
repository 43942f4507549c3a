format_version: 3
title: Steinbakken's line of systems on Europarl-13, sized for two cores
notes:
  - Every system learns 100 speeches a language, and is tested on 75 a language by other speakers. Raise max_per_label on a larger machine.
  - BERT-tiny stands in for bert-base, and the ten MLPs have 5,000 features each, the smallest of the thesis's caps.
  - A leak-free meta-classifier learns from one split of the training speakers.
  - The labels are the source languages of translations. These are no figures for learners.
against: unigram SVM

defaults:
  train: {corpus: europarl, split: train, max_per_label: 100}
  test: {corpus: europarl, split: test, max_per_label: 75}
  typography: kept
  data: {keep_all_words: true}

columns:
  - name: Europarl-13
  - {name: masked, mask: true}

rows:
  - name: naive Bayes
    method: naive-bayes
    options: &baseline {min_writers: 1, max_features: none, validation_share: 0}

  - {name: unigram SVM, method: svm, options: *baseline}

  - name: BERT-tiny
    method: classifier
    options:
      model: google/bert_uncased_L-2_H-128_A-2
      learning_rate: 1e-3
      epochs: 3
      class_weights: false
      validation_share: 0

  - &stack
    name: ten MLPs
    method: stack
    options: &thesis
      members: [&mlps thesis-mlp max_features=5000 min_writers=1]
      meta: mlp
      balanced: false
      held_out: in-sample
      validation_share: 0
    leak_free:
      options: {held_out: split}

  - <<: *stack
    name: ten MLPs and BERT-tiny
    options:
      <<: *thesis
      members:
        - *mlps
        - >-
          classifier model=google/bert_uncased_L-2_H-128_A-2 learning_rate=1e-3 epochs=3
          class_weights=false validation_share=0 patience=0 input=raw
    against: ten MLPs

  - {name: ngram, typography: neutral}
