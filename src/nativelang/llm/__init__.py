"""Asking a large language model, on any server with the OpenAI chat protocol."""
