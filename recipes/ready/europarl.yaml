format_version: 3
title: The ready model europarl, on translated speeches and on learners
notes:
  - The first cell's settings are those of the shipped model, which nativelang models --build europarl:PATH --out DIR rebuilds.
  - The labels of Europarl-13 are the source languages of translations. Its accuracy is not accuracy on learners.
  - On FCE, only the seven of its languages that have at least 60 writers are counted. The model still chooses among all 13.

defaults:
  train: europarl
  mask: true

columns:
  - name: Europarl-13
  - name: FCE
    test: {corpus: fce, split: all, labels: [French, German, Greek, Italian, Polish, Portuguese, Spanish]}
    all_labels: true

rows:
  - name: europarl
    options: {max_megabytes: 7}

  - name: at full size
