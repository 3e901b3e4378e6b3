"""The HMM programs of mlpack, through its Python binding."""
