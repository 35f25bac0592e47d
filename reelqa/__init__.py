"""Ask questions about videos and get the frames that prove each answer."""
