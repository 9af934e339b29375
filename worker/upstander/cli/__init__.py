"""The `upstander` command: a file for each subcommand."""
