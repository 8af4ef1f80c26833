"""The functions that carry the names, arguments and defaults of the R packages."""
