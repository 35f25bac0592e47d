from reelqa.cli import main

main()
