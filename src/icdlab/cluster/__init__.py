"""Ray: placing trials, searching settings, and staging their inputs."""
