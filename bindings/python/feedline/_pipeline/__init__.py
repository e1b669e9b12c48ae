"""The parts of the class `Pipeline`. Each is a base class of the next."""
