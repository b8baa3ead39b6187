"""Two Beta posteriors in closed form. The cost grows with the counts, unlike the integrals'."""

import numpy as np
from scipy.special import betaln

from likelier.errors import InputError
from likelier.stats.families.beta import Beta

MOST_TERMS = 1_000_000  # the terms' rounding grows with their number


def prob_greater(first: Beta, second: Beta) -> float:
    """P(first > second), as a finite sum. One of the four parameters must be a whole number.

    >>> round(prob_greater(Beta().update(45, 1057), Beta().update(27, 1055)), 9)
    0.983992897
    """
    # Mirroring the rates or swapping the two lets any parameter be the one that counts the terms.
    forms = [
        (first.a, first.b, second.a, second.b, False),
        (second.b, second.a, first.b, first.a, False),
        (second.a, second.b, first.a, first.b, True),
        (first.b, first.a, second.b, second.a, True),
    ]
    usable = [form for form in forms if form[0] % 1 == 0 and form[0] <= MOST_TERMS]
    if not usable:
        raise InputError(
            f"The closed form needs one parameter that is a whole number up to {MOST_TERMS:,}. "
            "Use compare, which takes any."
        )
    a, b, other_a, other_b, swapped = min(usable)
    i = np.arange(a)
    log_terms = betaln(other_a + i, other_b + b) - betaln(1 + i, b) - betaln(other_a, other_b)
    chance = min(float((np.exp(log_terms) / (b + i)).sum()), 1.0)
    return 1 - chance if swapped else chance


def expected_loss(chosen: Beta, other: Beta) -> float:
    """E[max(other - chosen, 0)]: the rate given up, on average, by taking `chosen`.

    >>> round(expected_loss(Beta().update(0, 3), Beta().update(3, 3)), 9)
    0.601587302
    """
    forgone = other.mean * prob_greater(other.update(1), chosen)
    return max(forgone - chosen.mean * prob_greater(other, chosen.update(1)), 0.0)
