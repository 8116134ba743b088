"""The user's books: how a statement is valued and reconciled, and how its nights become a record."""
