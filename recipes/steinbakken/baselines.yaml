format_version: 3
title: Steinbakken's baselines on TF-IDF word unigrams
source: Steinbakken (2019)
notes:
  - The published TOEFL11 figures are on the development set of the 2017 shared task, and compare only with that release.
  - The users and chunks are our own seeded sample, so they differ from the thesis's.
  - In the columns per piece, every 512 words of a chunk are a text of their own, in training and in testing.
metrics: [accuracy]

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: validation}
  - name: Reddit in-domain
    train: {corpus: reddit-l2, protocol: in-domain}
  - name: Reddit out-of-domain
    train: {corpus: reddit-l2, protocol: out-of-domain}
  - name: Reddit in-domain per piece
    train: {corpus: reddit-l2, protocol: in-domain}
    cut_words: 512
  - name: Reddit out-of-domain per piece
    train: {corpus: reddit-l2, protocol: out-of-domain}
    cut_words: 512

rows:
  - name: naive Bayes
    method: naive-bayes
    options: {min_writers: 1, max_features: none, validation_share: 0}
    published:
      TOEFL11: .559
      Reddit in-domain: .377
      Reddit out-of-domain: .176
      Reddit in-domain per piece: .350
      Reddit out-of-domain per piece: .169

  - name: unigram SVM
    method: svm
    options: {min_writers: 1, max_features: none, validation_share: 0}
    published:
      TOEFL11: .726
      Reddit in-domain: .716
      Reddit out-of-domain: .400
      Reddit in-domain per piece: .574
      Reddit out-of-domain per piece: .322
