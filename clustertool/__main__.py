from clustertool.cli.main import main

main()
