format_version: 3
title: MERLIN, learners of German, Italian and Czech
notes:
  - Each language has the L1s with at least 20 writers, on five folds.
  - In Italian, L1 is confounded with the prompt, which may raise the figures. nativelang audit shows how.
against: character SVM

defaults:
  train: {corpus: merlin, min_authors: 20}
  folds: 5

columns:
  - name: German
    data: {data_config: german}
  - name: Italian
    data: {data_config: italian}
  - name: Czech
    data: {data_config: czech}

rows:
  - name: unigram SVM
    method: svm
    options: {min_writers: 1, max_features: none, validation_share: 0}

  - name: character SVM
    method: svm
    options: {features: char1-9, scheme: rest, counting: log, max_features: none, validation_share: 0}

  - name: ngram

  - name: default stack
    method: stack
