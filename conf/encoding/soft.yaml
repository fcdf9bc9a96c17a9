# Share each descriptor among its nearest words.
kind: soft
