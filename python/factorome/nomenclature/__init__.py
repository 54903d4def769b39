"""The bundled names of human and mouse genes, and how to tell what a list of names means."""
