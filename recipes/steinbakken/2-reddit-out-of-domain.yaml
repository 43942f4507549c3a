format_version: 3
title: Steinbakken, experiment 2, BERT from Reddit's European forums to the others
source: Steinbakken (2019)
notes:
  - The users and chunks are our own seeded sample, so they differ from the thesis's.
  - Texts are cut by tokens, so none is lost, and a tied vote goes to the better mean. The thesis truncated its pieces and broke ties at random.
  - The SVM reads whole chunks, so each is one piece.
metrics: [accuracy, piece_accuracy]

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true

columns:
  - name: Reddit out-of-domain
    train: {corpus: reddit-l2, protocol: out-of-domain}

rows:
  - name: unigram SVM
    method: svm
    options: {min_writers: 1, max_features: none, validation_share: 0}
    published: {Reddit out-of-domain: .400}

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
      Reddit out-of-domain: {accuracy: .502, piece_accuracy: .400}
