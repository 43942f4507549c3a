format_version: 3
title: From Reddit-L2 to TOEFL11
notes:
  - Steinbakken (2019) proposes this test, and has no figure for it.
  - It is on the L1s that both corpora have. The test is TOEFL11's development set, and the target its training essays, unlabelled.

columns:
  - name: TOEFL11
    train: {corpus: reddit-l2, max_per_author: 20, max_per_label: 5000}
    test: {corpus: toefl11, split: validation, data_config: tokenized}  # as Reddit-L2 is

rows:
  - name: ngram

  - name: ngram, shifted
    target: &essays {corpus: toefl11, split: train, data_config: tokenized}
    adapt: shift

  - name: BERT
    method: classifier

  - name: BERT, shifted
    method: classifier
    target: *essays
    adapt: shift
