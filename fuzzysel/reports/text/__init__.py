"""The verdicts of a report, and the sentences that state them."""
