"""The learners: a training table in, a fitted form out."""
