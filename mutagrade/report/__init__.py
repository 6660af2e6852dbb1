"""Results as text, JSON, HTML, CSV and other tools' formats. Nothing here runs code or writes a file."""
