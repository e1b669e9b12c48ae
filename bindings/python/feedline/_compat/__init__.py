"""What only programs written for DALI need. It stands on `fn` and the other private packages."""
