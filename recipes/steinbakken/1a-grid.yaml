format_version: 3
title: Steinbakken, experiment 1a, BERT on TOEFL11 by epochs and learning rate
source: Steinbakken (2019)
notes:
  - The published TOEFL11 figures are on the development set of the 2017 shared task, and compare only with that release.
  - The leak-free TOEFL11 cells hold out a tenth of the training essays, and leave the development set unread.
  - Texts are cut by tokens, so none is lost, and a tied vote goes to the better mean. The thesis truncated its pieces and broke ties at random.
metrics: [accuracy]
against: 5 epochs at 3e-5

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true
  method: classifier
  options:
    model: google-bert/bert-base-uncased
    max_tokens: 512
    batch_size: 16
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
  - name: "{epochs} epochs at {learning_rate}"
    grid:
      epochs: [3, 4, 5]
      learning_rate: [2e-5, 3e-5, 4e-5, 5e-5]
    published:
      TOEFL11: [.749, .746, .736, .734,
                .760, .765, .760, .746,
                .759, .777, .761, .765]
