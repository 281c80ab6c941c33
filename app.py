"""`python app.py ...` is `orpheus ...`."""

from orpheus.cli import main

if __name__ == "__main__":
    main()
