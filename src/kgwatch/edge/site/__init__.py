"""What a box is asked to do: the site file, the options that stand for it, and its reloading."""
