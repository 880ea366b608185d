"""Encoders and heads, which the neural models are composed of."""
