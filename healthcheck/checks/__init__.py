"""The test cases: plain functions of facts."""
