"""What a fit means: hypotheses, marginal means and average effects. Each verb serves every model."""
