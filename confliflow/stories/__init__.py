"""Near-copies. Two tests serve two purposes.

`overlap` is for the leak guard, and errs towards "too close". `grouping` is for counting, and
keeps apart reports that share their wording but not their facts.
"""
