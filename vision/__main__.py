from vision.cli import main

main(prog_name="vision-explorer")
