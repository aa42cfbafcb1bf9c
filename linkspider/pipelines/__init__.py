"""linkspider's item pipelines, in their order: parents, errors, archives, and the report.

They work on the crawl's `ResultBatch` items, which no other pipeline sees. `manager` explains how they run
beside a user's pipelines. Your own pipelines can go in this package too.
"""
