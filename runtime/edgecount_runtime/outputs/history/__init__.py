"""Each minute of the live cameras, in SQLite: no picture and no track."""
