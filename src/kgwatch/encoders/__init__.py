"""The frozen image-text encoder, from pretrained weights to cached embeddings."""
