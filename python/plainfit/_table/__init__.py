"""From any frame to columns, and from columns to the counts that learners need."""
