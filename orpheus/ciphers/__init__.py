"""What the patterns and the engines need to know about each cipher."""
