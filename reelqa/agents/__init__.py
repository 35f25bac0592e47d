"""The stages that agents are built from, with their plans and prompts."""
