from comptoir.cli.main import main

main()
