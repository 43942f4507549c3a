format_version: 2
title: A stored recipe, on synthetic text
defaults: {data: {min_authors: 2}}
columns:
  - {name: folds, train: essays, folds: 2}
  - {name: other writers, train: essays, test: others}
rows:
  - name: svm at {cost}
    method: svm
    options: {max_features: 2500}
    grid: {cost: [0.5, 2]}
  - {name: shifted, options: {max_features: 2500}, target: test, adapt: shift}
  - {name: with extra data, options: {max_features: 40}, extra: more}
  - {name: masked pieces, options: {max_features: 2500}, mask: true, cut_words: 60}
  - name: stack
    method: stack
    options: {members: [ridge features=word1-2, svm features=char3], held_out: in-sample}
    leak_free: {options: {held_out: folds}}
