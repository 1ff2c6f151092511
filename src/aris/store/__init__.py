"""What is kept on disk: the saved run, the checkpoint and their migrations."""
