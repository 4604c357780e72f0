"""The subcommands of `paddleshim`.

Each module has `main(argv)`, which is given the words after the command's name and returns the
exit status, or None for 0.
"""
