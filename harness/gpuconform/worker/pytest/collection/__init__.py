"""What a session learns while it collects: the cases, their ids, and the suite's late checks."""
