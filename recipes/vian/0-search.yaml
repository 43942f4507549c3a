format_version: 3
title: Vian, experiment 0, the search for BERT's settings
notes:
  - Training takes 91 TOEFL11 essays per L1, about 1,000 in all, and the test is the development set.
  - The leak-free cell searches the thesis's ranges on held-out training authors, for 20 trials. results.json has them all.
  - The shortest text (5 words) and the longest piece (512 tokens) are our choices.
metrics: [accuracy]

defaults:
  typography: kept
  pool_corpora: true
  data: {keep_all_words: true, cleaning: vian, language: English, min_words: 5}
  method: classifier
  options:
    model: google-bert/bert-base-uncased
    max_tokens: 512
    learning_rate: 2e-5
    epochs: 3
    batch_size: 8
    class_weights: false
    validation_share: 0

columns:
  - name: TOEFL11
    train: {corpus: toefl11, max_per_label: 91}
    test: {corpus: toefl11, split: validation}

rows:
  - name: the settings of the later experiments

  - name: the settings that a search finds
    options: {learning_rate: 3.5242e-5, epochs: 100, batch_size: 23}
    leak: the search was scored on the test corpus
    leak_free:
      options: {validation_share: 0.1}
      search: {learning_rate: "1e-6:1e-2", epochs: "3:100", batch_size: "2:32"}
      trials: 20
