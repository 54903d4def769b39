"""PCA, HOSVD, cross SVD and multi-omics feature extraction."""
