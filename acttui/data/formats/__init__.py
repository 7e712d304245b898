"""The kinds of file that hold a table. Each is turned into delimited text, and read as that."""
