"""One plot a file. Each gives nothing where its run holds too little to draw."""
