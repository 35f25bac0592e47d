"""The default agent: it finds the moment, looks at it, checks its answer there, and may decline."""
