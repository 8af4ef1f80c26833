"""The interface of scikit-learn, and comparisons of models."""
