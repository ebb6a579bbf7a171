"""One module for each subcommand. Heavy imports belong inside the command, to keep `--help` quick."""
