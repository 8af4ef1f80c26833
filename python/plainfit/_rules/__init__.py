"""The one type of rules, its evaluator and its exporters."""
