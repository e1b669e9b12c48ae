"""What operators take and give, and how a call of one reaches its target."""
