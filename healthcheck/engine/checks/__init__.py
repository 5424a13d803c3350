"""The test cases: plain functions of facts, which open no socket. Each folder is an area."""
