"""Reading and writing files. Knows no model."""
