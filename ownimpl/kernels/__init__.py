"""The compiled hot loops. Each is tested against the readable version in `inference` or `emissions`."""
