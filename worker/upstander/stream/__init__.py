"""The Faust app and what it does with a batch. Nothing outside this package imports Faust."""
