"""The methods that learn from n-grams: `ngram`, `ridge`, `svm`, `mlp` and `naive-bayes`."""
