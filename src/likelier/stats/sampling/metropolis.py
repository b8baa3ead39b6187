"""Metropolis-Hastings within Gibbs, for all chains at once.

A step proposes a new population with the rates' scores held, and then a new score for each rate.
Given the population the rates are independent, so each is accepted or refused on its own.
"""

from typing import NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.sampling.rate_density import Given, Model, log_density

_FREEDOM = 5  # of the Student t proposals, whose tails must outlast the posterior's
_WALKS = 0.15  # the share of population proposals that start from where the chain is
_FLIPS = 0.8  # the share of rates that propose to change their population
_ROUND = 25  # burn-in steps between fittings of the population's proposal
_GRID = np.mgrid[-5:6, -5:6].reshape(2, -1).T / 5


class Draws(NamedTuple):
    """What the chains kept. The first two axes are the chain and the draw."""

    logits: Array  # of the rates: unlike them, these keep their order next to 0 and 1
    shapes: Array  # the population's a and b


def sample(
    model: Model, chains: int, draws: int, burn_in: int, thin: int, random: np.random.Generator
) -> Draws:
    """Start near the MAP, drop `burn_in` steps, and then keep every `thin`-th."""
    state = _Chains(model, chains, random)
    for done in range(0, burn_in, _ROUND):
        visited = [state.step() for _ in range(min(_ROUND, burn_in - done))]
        if len(visited) == _ROUND:  # only here: tuning later would bias the draws
            state.fit_proposal(np.concatenate(visited))
    kept = Draws(np.empty((chains, draws, state.scores.shape[1])), np.empty((chains, draws, 2)))
    for draw in range(draws):
        for _ in range(thin):
            state.step()
        given = state.given
        kept.logits[:, draw] = given.centre + given.width * state.scores
        kept.shapes[:, draw] = given.shapes
    return kept


def find_map(model: Model) -> Array:
    """The population of highest density, with each rate at a score of zero, close to its peak."""
    if not model.dimensions:
        return np.empty(0)
    # A grid that closes in, where a climb could stop on the lesser of "alike" and "apart".
    best, reach = np.array([0.0, 15.0]), np.array([6.0, 20.0])
    while reach.max() > 0.05:
        grid = best + reach * _GRID
        given = model.given(grid)
        highest = _joint(given, log_density(given, np.zeros(1), model.counts)).argmax()
        best = grid[highest]
        reach *= 0.9 if np.abs(_GRID[highest]).max() == 1 else 0.3  # at an edge, go on that way
    return best


class _Chains:
    """Where each chain is, and the log density there."""

    def __init__(self, model: Model, chains: int, random: np.random.Generator) -> None:
        self.model, self.random = model, random
        variants = len(model.counts.units)
        self.centre = find_map(model)
        self.scale = np.array([1, 3 / variants**0.5])[: model.dimensions]
        # The starts are scattered, so that R-hat can tell whether the chains have met.
        self.population = random.normal(self.centre, self.scale, (chains, model.dimensions))
        self.scores = random.normal(size=(chains, variants))
        self.is_outlier = np.zeros((chains, variants), bool)
        self.given = model.given(self.population, self.is_outlier)
        self.terms = log_density(self.given, self.scores, model.counts)

    def step(self) -> Array:
        """Move every chain, and return the populations."""
        # Outliers tie the population down, so it then gets more tries.
        for _ in range(3 if self.model.outlier_chance else min(self.model.dimensions, 1)):
            self._move_population()
        if self.model.outlier_chance:
            self._move_outliers()
        self._move_rates()
        return self.population

    def fit_proposal(self, populations: Array) -> None:
        """Aim at where the chains have been. One stuck round cannot shrink the aim to nothing."""
        self.centre = populations.mean(axis=0)
        self.scale = np.maximum(populations.std(axis=0), self.scale / 2)

    def _move_population(self) -> None:
        # A leap forgets where the chain was. A walk gets it to places that the leaps seldom reach.
        walks = self.random.random((len(self.population), 1)) < _WALKS
        noise = self.random.standard_t(_FREEDOM, self.population.shape)
        proposed = np.where(walks, self.population, self.centre) + self.scale * noise
        hastings = _log_student((self.population - self.centre) / self.scale) - _log_student(noise)
        given = self.model.given(proposed, self.is_outlier)
        terms = log_density(given, self.scores, self.model.counts)
        accepted = self._accept(
            _joint(given, terms)
            - _joint(self.given, self.terms)
            + np.where(walks, 0, hastings.sum(axis=1, keepdims=True))
        )
        self.population = np.where(accepted, proposed, self.population)
        self.terms = np.where(accepted, terms, self.terms)
        self.given = Given(
            *(np.where(accepted, *each) for each in zip(given, self.given, strict=True))
        )

    def _move_outliers(self) -> None:
        """Each rate proposes to change its population, with its score held."""
        proposed = self.is_outlier ^ (self.random.random(self.scores.shape) < _FLIPS)
        terms = log_density(
            self.model.given(self.population, proposed), self.scores, self.model.counts
        )
        accepted = self._accept(terms - self.terms)
        self.is_outlier = np.where(accepted, proposed, self.is_outlier)
        self.terms = np.where(accepted, terms, self.terms)
        self.given = self.model.given(self.population, self.is_outlier)

    def _move_rates(self) -> None:
        proposed = self.random.standard_t(_FREEDOM, self.scores.shape)
        terms = log_density(self.given, proposed, self.model.counts)
        hastings = _log_student(self.scores) - _log_student(proposed)
        accepted = self._accept(terms - self.terms + hastings)
        self.scores = np.where(accepted, proposed, self.scores)
        self.terms = np.where(accepted, terms, self.terms)

    def _accept(self, log_ratio: Array) -> Array:
        """True with probability min(1, ratio): the log of a uniform is minus an exponential."""
        return log_ratio > -self.random.standard_exponential(log_ratio.shape)


def _joint(given: Given, terms: Array) -> Array:
    return np.asarray(given.log_constant + terms.sum(axis=1, keepdims=True))


def _log_student(x: Array) -> Array:
    return np.asarray(-(_FREEDOM + 1) / 2 * np.log1p(x * x / _FREEDOM))
