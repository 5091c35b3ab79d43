"""The loss and the optimiser of each method."""
