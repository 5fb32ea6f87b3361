"""Exported files in; latency, memory and energy reports out."""
