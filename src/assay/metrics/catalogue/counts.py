"""Rates on counts, which every task shares. Each is declared beside its formula."""

from assay.metrics.rates import RATES

METRICS = tuple(RATES.values())
