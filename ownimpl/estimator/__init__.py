"""ownimpl as a scikit-learn estimator, with hmmlearn's names. Nothing else here imports scikit-learn."""
