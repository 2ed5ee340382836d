"""From chapters to a book: papermill runs them, and Sphinx builds the pages.

`runner` decides what to run, `book` builds, and `folder` puts the files in their place.
"""
