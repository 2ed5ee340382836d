"""From files, frames and named data sets to `Ratings`.

Data passes through once, in this order:

1. `sources` opens a file or an object as a `Table` of cells.
2. `columns` finds the header, and what each column holds.
3. `rows` leaves out what is no rating, and keeps the account.
4. `scales` settles the scale, and `repeats` the pairs that come twice.
5. `ratings` runs these steps, and builds the result.

Where the data speaks against a guess, the step refuses, and names the option that mends it.
"""
