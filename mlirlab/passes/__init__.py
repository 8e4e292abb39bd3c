"""The compiler: one pass per file. Importing a file registers its pass; `registry` imports them on first use."""
