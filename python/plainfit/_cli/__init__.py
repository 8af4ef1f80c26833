"""The `plainfit` command. It imports the library only once a command needs it."""
