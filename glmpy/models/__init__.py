"""The models, one to a module. Each implements the contract of `glmpy.fit.contract`."""
