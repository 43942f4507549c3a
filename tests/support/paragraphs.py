"""Synthetic paragraphs for the model learner."""

LEARNER = (
    "I live in this town since three years, and I find that the life here is very agreeable. Indeed, the "
    "town proposes a lot of activities for the youngs. Last week I assisted to a formation about the "
    "environment, and it permitted me to discover a lot of informations."
)
FLUENT = (
    "The committee met on Tuesday to review the proposal, and although several members voiced reservations "
    "about the cost, they ultimately agreed that postponing the repairs would prove more expensive. A "
    "revised budget will be circulated ahead of next month's meeting."
)
