"""The commands and their printed reports."""
