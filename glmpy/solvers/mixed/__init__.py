"""The criteria of mixed models (Bates, Mächler, Bolker and Walker, 2015), with analytic gradients."""
