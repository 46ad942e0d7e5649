"""Linear and generalised linear mixed models, as in lme4."""
