"""linkspider's replacements for Scrapy's commands (COMMANDS_MODULE)."""
