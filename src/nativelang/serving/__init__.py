"""The page that `nativelang serve` and a Space show. Only `app` needs Gradio."""
