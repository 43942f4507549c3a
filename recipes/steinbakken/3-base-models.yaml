format_version: 3
title: Steinbakken, experiment 3, the base models on TOEFL11
source: Steinbakken (2019)
notes:
  - The published TOEFL11 figures are on the development set of the 2017 shared task, and compare only with that release.
  - The leak-free TOEFL11 cells hold out a tenth of the training essays, and leave the development set unread.
  - A cap on features keeps the n-grams with most writers. The thesis kept the most frequent.
  - The lemmas come from simplemma, and the list of function words is our own.
metrics: [accuracy]
against: SVM word1, cap none

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true
  options: {tokens: thesis, min_writers: 1, offsets: false, validation_share: 0}

columns:
  - name: TOEFL11
    train: toefl11
    test: {corpus: toefl11, split: validation}
    leak: the test essays are the development set, which also served to choose the settings
    leak_free: {train: {corpus: toefl11, split: train}, test: none, folds: 10, draws: 1}

rows:
  - name: "SVM {features}, cap {max_features}"
    method: svm
    grid: &types-by-caps
      features: [char2, char3, char4, word1, word2, word3, lemma1, lemma2, function1, function2]
      max_features: [5000, 10000, 30000, none]
    published:
      TOEFL11: [.549, .549, .549, .549,
                .700, .704, .703, .703,
                .728, .744, .759, .758,
                .715, .728, .731, .727,
                .633, .695, .731, .729,
                .517, .570, .608, .590,
                .712, .707, .705, .705,
                .667, .699, .740, .744,
                .405, .405, .405, .405,
                .475, .482, .485, .485]

  - name: "MLP {features}, cap {max_features}"
    method: mlp
    grid: *types-by-caps
    published:
      TOEFL11: [.566, .561, .564, .569,
                .726, .735, .743, .733,
                .735, .758, .789, .795,
                .732, .755, .761, .757,
                .677, .715, .766, .775,
                .507, .578, .647, .655,
                .720, .743, .745, .742,
                .665, .745, .763, .763,
                .418, .415, .401, .405,
                .446, .465, .476, .482]
