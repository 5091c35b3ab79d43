"""From samples to scores and alerts, with a bundle. Nothing here needs torch."""
