"""The HMM of distrax."""
