from healthcheck.cli.main import main

main()
