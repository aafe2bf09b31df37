"""The contrastive encoder, and the graph of neighbours that its restarts agree on."""
