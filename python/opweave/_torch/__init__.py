"""PyTorch itself: its private names, its dtypes and its ops."""
