"""The exporter for CSV feeds."""

import json
from collections.abc import Mapping
from typing import Any

from scrapy.exporters import CsvItemExporter

from linkspider.report.formats.csv import escape_cell


class SafeCsvItemExporter(CsvItemExporter):
    """Writes a CSV feed in which no text from a page can run as a spreadsheet formula."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        value = super().serialize_field(field, name, value)
        if isinstance(value, dict):
            value = json.dumps(value)
        return escape_cell(value) if isinstance(value, str) else value
