format_version: 3
title: What does each of my ideas add?
columns:
  - {name: Essays, train: essays, folds: 3}
rows:
  - {name: words, method: ridge, options: {features: word1}}
  - {name: words and rhythm, method: ridge, options: {features: "word1+examples.my_ideas:rhythm@0.1"}}
  - {name: stacked with letters, method: stack, options: {members: "ridge features=word1,examples.my_ideas:Letters"}}
  - {name: BERT-tiny, method: classifier, options: {model: google/bert_uncased_L-2_H-128_A-2}}
  - name: BERT-tiny with a focal loss
    method: classifier
    options: {model: google/bert_uncased_L-2_H-128_A-2, trainer: "examples.my_ideas:FocalTrainer"}
    against: BERT-tiny
