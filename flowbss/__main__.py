from flowbss.cli import main

main()
