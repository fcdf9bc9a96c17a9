from lab import lab as lab
