"""Views of a pass log. The live viewer, the report and the static form are all made of these."""
