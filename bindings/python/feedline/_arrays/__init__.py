"""Other libraries' arrays as batch handles, and batch handles as their arrays."""
