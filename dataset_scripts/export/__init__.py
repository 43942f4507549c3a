"""Writing data as a Hugging Face dataset."""
