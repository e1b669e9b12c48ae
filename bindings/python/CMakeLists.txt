# The python binding.
