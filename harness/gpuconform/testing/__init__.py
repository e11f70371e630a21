"""What a case is written with."""
