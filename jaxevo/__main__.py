import sys

from jaxevo.cli.main import main

sys.exit(main())
