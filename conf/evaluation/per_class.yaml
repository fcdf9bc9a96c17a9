# So many training images from each class; the rest are tested.
kind: per_class
