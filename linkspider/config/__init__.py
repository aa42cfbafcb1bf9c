"""The settings: one typed model, and the places its values come from."""

from linkspider.config.loader import load_config
from linkspider.config.model import Config

__all__ = ["Config", "load_config"]
