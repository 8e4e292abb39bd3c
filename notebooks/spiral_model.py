"""The model of tutorial 23: a small network that tells the three arms of a spiral apart."""

from itertools import pairwise
from math import gcd

import numpy as np

ARMS = 3
WIDTHS = (2, 64, 64, ARMS)


def spiral(count, seed):
    """Points in the square from -1 to 1, and the arm that each was drawn from."""
    rng = np.random.default_rng(seed)
    arms = np.arange(count) % ARMS
    radius = rng.uniform(0.1, 1, count)
    angle = 2 * np.pi * arms / ARMS + 7 * radius + rng.normal(0, 0.3, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), arms


def _layer_values(points, weights, biases):
    """The input of each layer, and then the scores."""
    values = [points]
    for w, b in zip(weights[:-1], biases):
        values.append(np.maximum(values[-1] @ w + b, 0))
    return [*values, values[-1] @ weights[-1] + biases[-1]]


def classify(points, weights, biases):
    return _layer_values(points, weights, biases)[-1].argmax(axis=1)


def train(points, arms, steps=600, rate=0.1, momentum=0.9):
    """The weights and the biases of each layer, by gradient descent on the cross-entropy."""
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, np.sqrt(2 / rows), (rows, columns)) for rows, columns in pairwise(WIDTHS)]
    biases = [np.zeros(columns) for columns in WIDTHS[1:]]
    velocities = [np.zeros_like(w) for w in weights], [np.zeros_like(b) for b in biases]
    # BLAS keeps products this small on one thread. On a shared machine, its threads can wait minutes for each other.
    groups = points.reshape(-1, gcd(len(points), 50), 2)
    wanted = np.eye(ARMS)[arms].reshape(len(groups), -1, ARMS)
    for _ in range(steps):
        *inputs, scores = _layer_values(groups, weights, biases)
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        gradient = (odds / odds.sum(axis=-1, keepdims=True) - wanted) / len(points)
        for x, w, b, w_velocity, b_velocity in reversed(list(zip(inputs, weights, biases, *velocities))):
            w_velocity[:] = momentum * w_velocity - rate * (x.swapaxes(1, 2) @ gradient).sum(axis=0)
            b_velocity[:] = momentum * b_velocity - rate * gradient.sum(axis=(0, 1))
            gradient = (gradient @ w.T) * (x > 0)
            w += w_velocity
            b += b_velocity
    return [w.astype(np.float32) for w in weights], [b.astype(np.float32) for b in biases]
