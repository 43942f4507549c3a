"""N-gram features, scikit-learn base models and meta-classifiers."""
