"""Questions about IR that passes and views share. Nothing here changes a program."""
