"""Things that the dashboard can watch, and the server that joins one to it."""
