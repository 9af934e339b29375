"""Text to ids. Training and serving share this code, so they cannot drift apart."""
