"""Which names mean the same gene, and sets of genes."""
