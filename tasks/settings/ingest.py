"""The `[yahoo]` and `[quality]` sections of the settings."""

from tasks.settings.section import Section


class YahooSettings(Section):
    pass


class QualitySettings(Section):
    pass
