"""The worker: its consumer loop, its pipeline and its life cycle. Only this package uses Faust."""
