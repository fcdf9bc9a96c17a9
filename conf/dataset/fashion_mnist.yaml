# 70,000 small pictures of garments. Downloaded on first use, unless dataset.archive names a copy.
name: fashion_mnist
