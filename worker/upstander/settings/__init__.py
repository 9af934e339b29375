"""Settings come from flags, UPSTANDER_* variables and a TOML file, in that order of priority."""
