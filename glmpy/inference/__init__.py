"""The verbs that say what a fit means. They know the contract in `glmpy.fit`, and no model or solver."""
