from whyfore.cli.app import run

run()
