# Describe each image as it is.
[]
