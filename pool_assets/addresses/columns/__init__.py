"""Works out which columns of a file hold an address. `recognition.understand` is the way in."""
