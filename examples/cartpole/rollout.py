"""Gymnasium's CartPole under a bang-bang controller whose signal is noisy."""

import gymnasium
import numpy as np

CART = gymnasium.make("CartPole-v1").unwrapped
GAINS = np.array([0.05, 0.12, 1.0, 0.2])
HALF_LENGTHS = (0.35, 0.5, 0.8)  # in the order of the study's labels


def largest_angle(x):
    """In degrees, until the episode ends."""
    CART.reset(seed=0)
    CART.state, CART.length = np.array(x[:4]), HALF_LENGTHS[int(x[4])]
    CART.polemass_length = CART.masspole * CART.length
    largest = 0.0
    for noise in x[5:]:
        has_ended = CART.step(int(GAINS @ CART.state + noise > 0))[2]
        largest = max(largest, abs(CART.state[2]))
        if has_ended:
            break
    return np.degrees(largest)
