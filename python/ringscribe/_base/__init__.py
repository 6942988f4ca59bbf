"""What the other subpackages need of the interpreter. Nothing here knows of logs."""
