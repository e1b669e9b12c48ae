"""The private modules of DALI that other software imports."""
