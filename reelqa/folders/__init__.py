"""Work on many videos: what a folder holds, indexing it, finding moments in it and answering from it."""
