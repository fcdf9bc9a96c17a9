# Ridge regression onto the classes, with its penalty chosen on validation.
ridge:
  kind: ridge
