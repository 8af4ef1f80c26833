"""A fitted form as text, explanations, pictures, SQL and a file."""
