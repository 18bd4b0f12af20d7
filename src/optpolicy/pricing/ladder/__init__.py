"""A price test on a ladder of prices, which assumes nothing about demand."""
