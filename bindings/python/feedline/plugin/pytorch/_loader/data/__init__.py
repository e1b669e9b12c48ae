"""From a data set to what the graph is fed."""
