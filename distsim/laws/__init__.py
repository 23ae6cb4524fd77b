"""Contact laws: their material properties, and what they keep in a contact's row."""
