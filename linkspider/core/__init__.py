"""The rules of link checking. Nothing here uses Scrapy, the network or the database."""
