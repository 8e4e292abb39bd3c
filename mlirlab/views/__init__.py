"""Pure functions to static HTML, SVG and DOT."""
