"""What pairwise bets cost between plain arms, and how every live certificate stands drift."""
