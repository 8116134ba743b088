"""The `[risk]` and `[residuals]` sections of the settings."""

from tasks.settings.section import Section


class RiskSettings(Section):
    pass


class ResidualSettings(Section):
    pass
