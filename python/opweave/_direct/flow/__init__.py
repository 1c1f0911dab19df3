"""Makes Python's own branches and loops those of the tape. docs/capture.md has the method."""
