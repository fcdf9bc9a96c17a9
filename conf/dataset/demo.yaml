# 2,000 Fashion-MNIST images that ship with the package.
name: demo
