"""`opweave.export`, from its arguments to its files."""
