"""The `yoro` command: one module a subcommand."""
