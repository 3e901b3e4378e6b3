"""One plain adapter file a library, of the kind that a user writes. They translate, and never repair."""
