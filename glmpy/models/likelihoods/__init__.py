"""The mathematics of the models that Newton's method fits: each row's loss, with two derivatives."""
