"""Plain tables, as text or in a workbook."""
