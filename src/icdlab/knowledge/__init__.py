"""What is known about codes apart from any notes."""
