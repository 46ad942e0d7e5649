"""What `lm`, `glm` and `glm_nb` share: one linear predictor, with a family and a link."""
