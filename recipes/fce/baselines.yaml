format_version: 3
title: FCE-14, the methods that need no checkpoint
notes:
  - Whole FCE scripts of the 14 L1s with at least 60 writers, on the five folds of nativelang cv.
against: character SVM

defaults:
  typography: kept
  pool_corpora: true

columns:
  - name: FCE-14
    train: {corpus: fce, min_authors: 60}
    folds: 5

rows:
  - name: naive Bayes
    method: naive-bayes
    options: {min_writers: 1, max_features: none, validation_share: 0}

  - name: unigram SVM
    method: svm
    options: {min_writers: 1, max_features: none, validation_share: 0}

  - name: character SVM
    method: svm
    options: {features: char1-9, scheme: rest, counting: log, max_features: none, validation_share: 0}

  - name: ngram

  - name: default stack
    method: stack
