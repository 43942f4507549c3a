format_version: 2
title: The ready model learner, on real learners
notes:
  - The first cell's settings are those of the shipped model, which nativelang models --build learner fce:PATH europarl:PATH --out DIR rebuilds.
  - It learns its L1s from synthetic text alone, and what fluent English is from imitated natives and translated speeches.
  - The features, the passages and the penalty were chosen on FCE and PELIC. The model chooses among all its 20 L1s.

defaults:
  train: imitated
  extra:
    - {corpus: imitated, data_config: natives}
    - {corpus: europarl, merge_labels: "*=English", max_per_label: 600}
  all_labels: true
  mask: true

columns:
  - name: PELIC
    calibrate_on: fce
    test: {corpus: pelic, split: all, min_words: 50, drop_duplicates: true}
  - name: FCE-14
    test: {corpus: fce, split: all, min_authors: 60}

rows:
  - name: learner
    method: ridge
    options:
      features: word1-3+char3-6+pair1-4
      unit: passage
      counting: binary
      idf_power: 1
      min_writers: 2
      penalty: 0.5
      gate: true
      offsets: false  # they would be weights learnt from FCE, which may not be passed on
      max_megabytes: 11
