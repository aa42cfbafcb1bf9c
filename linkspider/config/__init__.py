"""The settings: one typed model, and the places its values come from."""

from linkspider.config.model import Config
from linkspider.config.sources import load_config

__all__ = ["Config", "load_config"]
