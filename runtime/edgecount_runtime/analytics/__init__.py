"""What results say over time: zones, steady levels and camera health."""
