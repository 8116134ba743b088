"""The user's books: each file is read, valued, and joined to what earlier nights have left."""
