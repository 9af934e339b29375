"""A setting is a flag, an UPSTANDER_* variable or a key in a TOML file, in that order."""
