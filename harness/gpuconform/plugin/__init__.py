"""The plugin for people who stay in plain pytest."""
