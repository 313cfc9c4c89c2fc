"""Durations, timestamps, time zones, cron lines and weekly windows."""
