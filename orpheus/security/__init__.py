"""How hard an LWE instance is, and how much noise a level of security takes."""
