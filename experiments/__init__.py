"""The gallery: short studies that reproduce textbook results."""
