"""What an agent can do with a video. A tool knows nothing of agents."""
