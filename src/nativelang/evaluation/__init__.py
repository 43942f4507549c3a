"""Metrics, plots and reports, computed from score files."""
