import sys

from llard.benchmarks import main

sys.exit(main(sys.argv[1:]))
