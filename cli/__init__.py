"""The `picoinfer` command."""
