"""From users' files and frames to tasks: reading, labels, samples and overlap."""
