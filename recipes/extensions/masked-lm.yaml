format_version: 3
title: BERT after continued masked-LM training on learner text
notes:
  - Steinbakken (2019) proposes this, and has no figure for it.
  - The masked LM reads only the training side of each split, so it never sees a test text.

defaults:
  method: classifier
  options: {model: google-bert/bert-base-uncased}

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: validation}
  - name: FCE-14
    train: {corpus: fce, min_authors: 60}
    folds: 5

rows:
  - name: BERT

  - name: BERT, continued
    pretrain: {epochs: 3, mask_share: 0.15}
