"""The contract between models and verbs, and the way from a call to a fit."""
