"""From a video file or stream to the pictures and motion that the encoder takes."""
