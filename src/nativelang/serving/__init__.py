"""The page that `nativelang serve` and a Space show, and the Hub handler. Only `server` needs Gradio."""
