"""The one rule: a tree of questions, which predicts, is saved as JSON and is written as SQL."""
