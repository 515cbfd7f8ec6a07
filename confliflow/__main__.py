from confliflow.cli import main

main()
