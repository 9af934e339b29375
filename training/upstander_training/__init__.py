"""Trains and measures models. Only `upstander.cli.build` and the export package import it."""
