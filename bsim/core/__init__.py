"""What every other part builds on: errors, scales, ids, ratings and splits."""
