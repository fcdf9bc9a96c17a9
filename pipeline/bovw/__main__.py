import sys

from bovw.cli.main import main

sys.exit(main())
