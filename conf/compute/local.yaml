# Threads on this machine.
kind: local
