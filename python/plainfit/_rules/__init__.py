"""Conditions, rules, and the two fitted forms: a rule list, and rule scores."""
