"""Scikit-learn estimators over TF-IDF."""
