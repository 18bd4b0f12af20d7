"""Finding the best price among very many, by posterior sampling."""
