"""What the tests know of each tutorial's exercises. A module here defines these, by the name of the exercise:

MISTAKES           text of the model solution, what a student might write instead, and part of the feedback on that
METHODS            `mutate(text)`, which yields Mutants, and `is_right(exercise, text)`, a proof without the grader
ARGUED             optionally, the changes that pass and are right for a reason that `is_right` cannot show
SECONDS_PER_STEP   optionally, after how much processor time a mutant counts as endless
"""
