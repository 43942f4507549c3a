format_version: 3
title: FCE-14, our best beside the thesis's stack and the character SVM
notes:
  - Whole FCE scripts of the 14 L1s with at least 60 writers, on the five folds of nativelang cv.
  - Our stack's weights are fitted within each fold, on held-out training authors.
  - The thesis's stack is Steinbakken's (2019) ten MLPs under an MLP, here with at most 5,000 features each, the smallest of its caps. The thesis chose no cap.
against: character SVM

columns:
  - name: FCE-14
    train: {corpus: fce, min_authors: 60}
    folds: 5

rows:
  - name: character SVM
    method: svm
    typography: kept
    options: {features: char1-9, scheme: rest, counting: log, max_features: none, validation_share: 0}

  - name: thesis's stack
    method: stack
    typography: kept
    options:
      members: [thesis-mlp max_features=5000 min_writers=1]
      meta: mlp
      balanced: false
      held_out: in-sample
      validation_share: 0
    leak_free:
      options: {held_out: folds}

  - {name: best, method: best}
