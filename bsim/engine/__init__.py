"""The neighbour search. No users-by-users matrix ever exists.

For one user, `walk` visits their items and each item's raters, and turns what it added up into
similarities. `selection` then ranks the raters of each asked item once, for every K. `kernel`
does both for a block of users, and `workers` shares the blocks out. `Search` is the way in.

"User" and "item" name roles: item-based models pass the transposed ratings.
"""
