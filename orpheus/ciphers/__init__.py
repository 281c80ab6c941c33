"""What patterns and programs need to know about each cipher."""
