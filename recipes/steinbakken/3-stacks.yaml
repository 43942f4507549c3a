format_version: 3
title: Steinbakken, experiment 3, the stacks on TOEFL11
source: Steinbakken (2019)
notes:
  - The published TOEFL11 figures are on the development set of the 2017 shared task, and compare only with that release.
  - The leak-free TOEFL11 cells hold out a tenth of the training essays, and leave the development set unread.
  - A leak-free meta-classifier learns from five inner folds of authors, so each member is trained six times.
  - All the stacks that have a member share one training of it.
  - A cap on features keeps the n-grams with most writers. The thesis kept the most frequent.
metrics: [accuracy]
against: MLPs, meta mlp

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true
  method: stack
  options: {held_out: in-sample, validation_share: 0, balanced: false, min_writers: 1}
  leak_free:
    options: {held_out: folds}

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: validation}
    leak: the test essays are the development set, which also served to choose the settings
    leak_free: {train: {corpus: toefl11, split: train}, test: none, folds: 10, draws: 1}

rows:
  - name: "SVMs, meta {meta}"
    options:
      members: [thesis-svm]
    grid: {meta: [svm, mlp, lda]}
    published: {TOEFL11: [.756, .745, none]}

  - name: "SVMs and BERT, meta {meta}"
    options:
      members:
        - thesis-svm
        - &bert >-
          classifier model=google-bert/bert-base-uncased max_tokens=512 learning_rate=3e-5 epochs=5
          batch_size=16 warmup=0.1 class_weights=false validation_share=0 patience=0 input=raw
    grid: {meta: [svm, mlp, lda]}
    published: {TOEFL11: [.794, .791, none]}

  - name: "MLPs, meta {meta}"
    options:
      members: [thesis-mlp]
    grid: {meta: [svm, mlp, lda]}
    published: {TOEFL11: [.819, .825, none]}

  - name: "MLPs and BERT, meta {meta}"
    options:
      members: [thesis-mlp, *bert]
    grid: {meta: [svm, mlp, lda]}
    published: {TOEFL11: [.838, .853, none]}
