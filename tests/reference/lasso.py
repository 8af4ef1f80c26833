import numpy as np


def matrix(frame, texts):
    """A 0/1 column for each rule, read from its text."""

    def holds(text):
        tests = [condition.split(" = ") for condition in text.split(" and ")]
        return np.all([(frame[name] == level).to_numpy(bool) for name, level in tests], axis=0)

    return np.array([holds(text) for text in texts], float).reshape(len(texts), len(frame)).T


def objective(probabilities, codes, x, weights, penalty):
    loss = -np.log(probabilities[np.arange(len(codes)), codes]).mean()
    return loss + penalty * x.std(axis=0) @ np.abs(weights)


def pulls(probabilities, codes, x):
    """Rules by classes: minus the gradient over the rule's spread. At the optimum it is within the
    penalty of zero, and equals the penalty with the weight's sign wherever that is not zero."""
    residuals = np.eye(probabilities.shape[1])[codes] - probabilities
    return x.T @ residuals / len(codes) / np.maximum(x.std(axis=0), 1e-3)[:, None]
