"""The page and HTTP API of `reelqa serve`."""
