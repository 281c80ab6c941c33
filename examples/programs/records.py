"""Counts the records that match an encrypted query. The records arrive under AES.

orpheus program compile examples/programs/records.py --arg count=16 --output records.json
"""

from orpheus.program import Builder, equal, join, less, program


@program
def records(b: Builder, count: int = 16) -> None:
    """A record is two bytes: an age and a region."""
    ages, regions = join(b.bytes("records", 2 * count, transciphered=True)).reshape(count, 2).T
    least_age, region = b.integer("least_age", 0, 255), b.integer("region", 0, 255)
    matches = ~less(ages, least_age) & equal(regions, region)
    b.output("matches", matches.sum())
