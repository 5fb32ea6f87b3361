"""What results say over time: zones, tracks, lines, waiting times, alerts and camera health."""
