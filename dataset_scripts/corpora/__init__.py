"""One builder per published corpus, and the catalogue that lists them."""
