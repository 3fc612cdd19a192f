from fuzzysel.cli import main

main()
