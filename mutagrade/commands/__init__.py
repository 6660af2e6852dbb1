"""One module per command. None imports another: what two of them need belongs in `engine`."""
