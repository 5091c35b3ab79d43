"""From cameras and files to a queue of samples."""
