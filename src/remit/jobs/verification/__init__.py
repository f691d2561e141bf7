"""Run the project's checks on the base and on the branch, each in a pristine tree, and compare them."""
