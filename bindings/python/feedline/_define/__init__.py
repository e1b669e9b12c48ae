"""The targets of operator calls: a graph, a debug body, and the eager settings."""
