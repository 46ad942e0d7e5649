"""From a problem to a solution: IRLS, gradient methods, penalties."""
