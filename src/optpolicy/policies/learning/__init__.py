"""Learn each person's gain from doubly robust scores, and the rules that follow it.

That is the DR-learner (Kennedy 2020). No guarantee rests on how well it does.
"""
