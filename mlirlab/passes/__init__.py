"""The compiler: one pass per file. Importing a file registers its pass, and `registry` imports them all on first use."""
