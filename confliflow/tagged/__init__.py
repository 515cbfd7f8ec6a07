"""Token labels: tags, spans, and the files that hold them."""
