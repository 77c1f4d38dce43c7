"""Fixed sets of EoS, from the files in which they are published."""
