# Give the corpora as europarl:PATH members=europarl:PATH fce:PATH.
format_version: 3
title: Vian's line of systems, from translated speeches to people's own English, sized for two cores
notes:
  - Every system learns the first 200 words of 150 translated speeches in each of six languages. Raise both limits on a larger machine.
  - It is tested on the first 200 words of the members' own English, and of 40 FCE scripts a language.
  - The members' own English counts as another corpus, so that its speakers are dropped from that column's training side.
  - BERT-tiny stands in for bert-base, and distilgpt2 with adapters for a whole GPT-2 per L1.
  - The unlabelled target is the test set's texts, as in the thesis.
metrics: [macro_f1, accuracy]
against: BERT-tiny

defaults:
  data: {labels: [German, Greek, Italian, Polish, Portuguese, Spanish], first_words: 200}
  train: {corpus: europarl, split: train, max_per_label: 150}
  options: {model: google/bert_uncased_L-2_H-128_A-2, learning_rate: 1e-3, epochs: 4, validation_share: 0}
  method: classifier

columns:
  - {name: translated, test: {corpus: europarl, split: test, max_per_label: 40}}
  - {name: own English, test: {corpus: members, data_config: own-english}}
  - {name: FCE, test: {corpus: fce, split: all, max_per_label: 40}}

rows:
  - {name: ngram, method: ngram}

  - name: BERT-tiny

  - name: after masked-LM training
    target: test
    adapt: none
    pretrain: {epochs: 2}
    columns: &other [own English, FCE]

  - &adversarial
    name: adversarial, the losses added
    method: adversarial
    options: &tiny {model: google/bert_uncased_L-2_H-128_A-2, learning_rate: 1e-3, epochs: 4, validation_share: 0, form: published}
    target: test
    columns: *other

  - {<<: *adversarial, name: adversarial, options: {<<: *tiny, form: reversal}}

  - name: multi-GPT2
    method: multi-lm
    options:
      model: distilbert/distilgpt2
      top_layers: 1
      lora_rank: 32
      learning_rate: 2e-3
      shared_epochs: 0
      epochs: 1
      vocabulary: 4096
