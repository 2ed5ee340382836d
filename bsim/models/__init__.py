"""Models that predict, recommend and explain: thin layers over the engine."""
