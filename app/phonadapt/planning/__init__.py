"""What a study will show, and what it will take, found by simulating it."""
