"""Label files, as marks on their images."""
