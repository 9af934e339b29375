"""The models that `upstander train` can build."""
