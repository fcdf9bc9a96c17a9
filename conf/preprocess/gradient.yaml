# The gradient's magnitude, direction or one component.
- kind: gradient
