"""A generated town with known truth: the demo, and the fixture of the tests."""
