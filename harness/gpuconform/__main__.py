import sys

from gpuconform.cli.main import main

sys.exit(main())
