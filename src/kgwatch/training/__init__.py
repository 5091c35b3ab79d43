"""All that needs torch: pretrained towers, the networks, their training and their export."""
