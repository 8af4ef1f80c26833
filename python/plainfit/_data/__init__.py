"""Any table as columns: its sources, the roles of its columns, its profile, folds and samples."""
