# Words are k-means centres.
kind: kmeans
