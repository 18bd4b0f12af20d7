"""The hardness ρ and the designs that attain it."""
