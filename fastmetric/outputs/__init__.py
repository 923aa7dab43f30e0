"""The public outputs. Each checks its input, plans a job, and runs it into a sink."""
