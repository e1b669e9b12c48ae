# The java binding.
