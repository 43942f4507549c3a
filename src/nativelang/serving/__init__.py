"""The page of `serve` and of a Space, and the Hub handler. Only `layout` and `server` need Gradio."""
