"""The settings: one typed model, and the loader that fills it from files, the environment and arguments."""

from linkspider.config.loader import load_config
from linkspider.config.model import Config

__all__ = ["Config", "load_config"]
