format_version: 3
title: Steinbakken, experiment 1a, BERT on TOEFL11 by batch size
source: Steinbakken (2019)
notes:
  - The published TOEFL11 figures are on the development set of the 2017 shared task, and compare only with that release.
  - The leak-free TOEFL11 cells hold out a tenth of the training essays, and leave the development set unread.
  - Texts are cut by tokens, so none is lost, and a tied vote goes to the better mean. The thesis truncated its pieces and broke ties at random.
  - Every batch size has the grid's best rate and epochs.
metrics: [accuracy]
against: batch 16

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true
  method: classifier
  options:
    model: google-bert/bert-base-uncased
    max_tokens: 512
    learning_rate: 3e-5
    epochs: 5
    warmup: 0.1
    pooling: vote
    class_weights: false
    validation_share: 0

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: validation}
    leak: the test essays are the development set, which also served to choose the settings
    leak_free: {train: {corpus: toefl11, split: train}, test: none, folds: 10, draws: 1}

rows:
  - name: batch {batch_size}
    grid:
      batch_size: [1, 2, 4, 8, 16]
    published:
      TOEFL11: [.770, .747, .770, .757, .777]
