from colorpoly.cli import main

main()
