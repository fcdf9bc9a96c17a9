# 101 kinds of object and a background class. Downloaded on first use, unless dataset.archive names a copy.
name: caltech101
