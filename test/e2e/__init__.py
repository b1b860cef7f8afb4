"""Tests that compile programs and run their trainers, as a user would."""
