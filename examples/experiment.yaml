format_version: 3
title: Do character n-grams beat Steinbakken's baseline?
columns:
  - {name: Essays, train: essays, folds: 3}
rows:
  - {name: unigram SVM, method: svm, options: {min_writers: 1, validation_share: 0}}
  - {name: character SVM, method: svm, options: {features: char2-4, validation_share: 0}}
  - {name: ngram}
