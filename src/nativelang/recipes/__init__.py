"""Recipes: YAML files that each describe one table of results."""
