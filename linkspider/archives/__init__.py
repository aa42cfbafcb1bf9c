"""Web archives: the shapes of their URLs, finding a copy of a page, and saving one."""
