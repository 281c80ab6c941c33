"""Results for people: tables, source code and plots."""
