"""`ringscribe board`, which serves TensorBoard's own pages from our reader."""
