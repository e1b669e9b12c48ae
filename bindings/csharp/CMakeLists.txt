# The csharp binding.
