"""What a user asks to have measured. Each kind has a file, and is named here."""

from likelier.metrics.base import KINDS, LARGEST_VALUE, Column, Measured, Metric, Sums
from likelier.metrics.category import Category
from likelier.metrics.count import Count
from likelier.metrics.duration import Duration
from likelier.metrics.mean import Mean
from likelier.metrics.quantile import Quantile
from likelier.metrics.rate import Rate
from likelier.metrics.ratio import Ratio
from likelier.metrics.revenue import Revenue

__all__ = [
    "KINDS",
    "LARGEST_VALUE",
    "Category",
    "Column",
    "Count",
    "Duration",
    "Mean",
    "Measured",
    "Metric",
    "Quantile",
    "Rate",
    "Ratio",
    "Revenue",
    "Sums",
]
