from upstander.cli.main import main

main()
