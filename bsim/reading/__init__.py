"""From files, frames and named data sets to `Ratings` and `Events`.

Data passes through once, in this order:

1. `files` turns a file or an object into one `Table` of cells, with `text` for delimited text.
2. `columns` finds the header, and each column by a usual name, a position or an option.
3. `values` turns cells into ids, numbers and times.
4. `rows` leaves out what is no rating, keeps the account, and settles the scale.
5. `read` runs these steps, and builds the result.

What a column holds never gives it a role. It only makes a step refuse, and name the option.
"""
