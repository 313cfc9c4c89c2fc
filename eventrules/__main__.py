from eventrules.cli.main import main

main()
