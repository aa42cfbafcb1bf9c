"""Web archives: parsing their URLs, finding a snapshot of a page, and saving a new one."""
