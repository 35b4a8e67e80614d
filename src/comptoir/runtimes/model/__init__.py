"""The model runtime: a provider's model, in a short tool loop of our own."""
