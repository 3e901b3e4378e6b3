"""NumPyro, with its states enumerated by funsor."""
