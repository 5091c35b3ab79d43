"""Pretrained image and text towers, and the int8 encoder that is made from them."""
