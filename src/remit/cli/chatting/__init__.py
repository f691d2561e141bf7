"""The terminal of `remit chat` and `remit run`."""
