"""The build backend: it fetches a toolchain, and builds a wheel that needs none of it."""
