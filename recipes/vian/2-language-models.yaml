format_version: 3
title: Vian, experiment II, a language model per L1
source: Vian (2023)
notes:
  - Each corpus is capped at the largest count per L1 that the thesis lists for it.
  - Lang-8's Mandarin counts as Chinese here. The thesis has no Chinese texts from Lang-8.
  - A test leaves out the L1s that the training corpora lack. Texts says how many remain.
  - The leak-free cells make no choice of corpora, and train on all five.
  - The shortest text (5 words) and the longest piece (512 tokens) are our choices.
  - The rows with our defaults also keep apostrophes and punctuation.
metrics: [accuracy]

defaults:
  typography: kept
  pool_corpora: true
  data: {keep_all_words: true, cleaning: vian, language: English, min_words: 5}
  method: multi-lm
  train:
    - {corpus: fce, split: all}
    - {corpus: italki, split: all, max_per_label: 14323}
    - {corpus: lang8, max_per_label: 168082}
  leak: the training corpora were chosen by their scores on the test corpora
  leak_free:
    train:
      - {corpus: fce, split: all}
      - {corpus: italki, split: all, max_per_label: 14323}
      - {corpus: lang8, max_per_label: 168082}
      - {corpus: [reddit-l2, reddit-l2.1], max_per_label: 258033}

columns:
  - name: Twitter11
    test: {corpus: twitter11, data_config: posts}
  - name: TOEFL11
    test: {corpus: toefl11, split: all}

rows:
  - name: multi-GPT2
    options: &thesis
      model: openai-community/gpt2
      max_tokens: 512
      learning_rate: 2e-5
      epochs: 3
      batch_size: 1
      lora_rank: 0
      shared_epochs: 0
      balance: false
      vocabulary: none
      dropout: true
      offsets: false
      validation_share: 0
    published: {Twitter11: .215, TOEFL11: .345}

  - name: multi-BERT
    options:
      <<: *thesis
      model: google-bert/bert-base-uncased
    published: {Twitter11: .099, TOEFL11: .103}

  - name: multi-GPT2, our defaults
    data: {cleaning: default}
    options: {model: openai-community/gpt2}

  - name: multi-BERT, our defaults
    data: {cleaning: default}
    options: {model: google-bert/bert-base-uncased}
