"""The cache and the workers that the workflows run on."""
