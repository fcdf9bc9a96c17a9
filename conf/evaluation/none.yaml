# Train on every image, for the model that is shipped.
kind: none
