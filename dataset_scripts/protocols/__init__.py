"""The protocols are in splits/protocols.py."""
