"""Results as text, JSON, HTML, CSV and other tools' formats. Nothing here runs code or writes a file.

It imports only result types and pure functions from other packages.
"""
