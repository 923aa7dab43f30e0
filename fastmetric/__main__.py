import sys

from fastmetric.command import main

sys.exit(main())
