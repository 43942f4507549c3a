format_version: 3
title: From FCE's exam scripts to speech and to coursework
notes:
  - Training and testing are on the L1s that each column lists.
  - The shift takes the target's L1s to be equally common.
metrics: [macro_f1, accuracy]

defaults:
  train: fce
  typography: kept

columns:
  - name: VOICE
    data: {labels: [French, German, Italian, Polish, Spanish]}
    test: {corpus: voice, join_authors: true, min_words: 200, first_words: 1500}
  - name: PELIC
    data: {labels: [Chinese, Korean]}
    test: {corpus: pelic, drop_duplicates: true, min_words: 50}

rows:
  - name: character SVM
    method: svm
    options: &characters {features: char1-9, scheme: rest, counting: log, max_features: none, validation_share: 0}

  - name: character SVM, shifted
    method: svm
    options: *characters
    target: test
    adapt: match

  - name: default stack
    method: stack

  - name: default stack, shifted
    method: stack
    target: test
    adapt: match
