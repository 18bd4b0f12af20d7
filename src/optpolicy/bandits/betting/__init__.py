"""Testing by betting: the confidence sequences and the pairwise bets of every certificate."""
