"""What each command does, apart from parsing its arguments. `cli.py` imports these on use."""
