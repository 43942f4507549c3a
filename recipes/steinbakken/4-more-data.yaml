format_version: 3
title: Steinbakken, experiment 4, trained on Reddit outside the European forums
source: Steinbakken (2019)
notes:
  - The users and chunks are our own seeded sample, so they differ from the thesis's.
  - Texts are cut by tokens, so none is lost, and a tied vote goes to the better mean. The thesis truncated its pieces and broke ties at random.
  - BERT has the settings of experiment 1. The thesis reports .278 for naive Bayes with this much data, and its SVM never finished.
  - The test on every European chunk has no leak-free form, since most writers are in both halves.

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true

columns:
  - name: In-domain sample
    train: {corpus: reddit-l2, protocol: more-data-published}
    leak_free:
      train: {corpus: reddit-l2, protocol: more-data}
  - name: Every European chunk
    train: {corpus: reddit-l2, protocol: more-data-all-published}

rows:
  - name: naive Bayes
    method: naive-bayes
    options: {min_writers: 1, max_features: none, validation_share: 0}

  - name: BERT
    method: classifier
    options:
      model: google-bert/bert-base-uncased
      max_tokens: 512
      learning_rate: 3e-5
      epochs: 5
      batch_size: 16
      warmup: 0.1
      pooling: vote
      class_weights: false
      validation_share: 0
    published:
      In-domain sample: .902
      Every European chunk: {accuracy: .861, macro_f1: .847}
