"""What the notebooks show, and the runner that turns them into HTML. `import bsim` does not load this."""
