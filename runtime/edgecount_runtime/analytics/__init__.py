"""What results say over time: zones and camera health."""
