"""The live runtime behind `kgwatch watch`."""
