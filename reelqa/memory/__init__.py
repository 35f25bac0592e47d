"""What reelqa has seen: the store, vectors, cached results and a question's working memory."""
