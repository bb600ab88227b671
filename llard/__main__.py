from llard.cli import main

main()
