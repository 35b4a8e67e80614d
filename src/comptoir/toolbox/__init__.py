"""Tools, and the one gate that every call to one passes."""
