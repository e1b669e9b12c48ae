"""The `DataLoader`. Each package imports only those before it: translate, data, run."""
