"""The screens of the morning report. Each module turns queries into blocks."""
