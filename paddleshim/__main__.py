"""`python -m paddleshim`."""

from paddleshim._dropin.cli import main

if __name__ == "__main__":
    main()
