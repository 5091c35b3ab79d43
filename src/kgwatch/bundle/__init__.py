"""The self-contained folder that an edge box runs, and scoring with it."""
