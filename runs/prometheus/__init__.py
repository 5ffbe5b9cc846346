"""A tenant's Prometheus metrics, from totals that only ever rise."""

from runs.prometheus.totals import add_totals

__all__ = ["add_totals"]
