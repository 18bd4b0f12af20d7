"""The learners of a price test by name. Each is built as `Name(question, *, delta, epsilon)`."""

LEARNERS = {
    "shape": "optpolicy.pricing.ladder.learner:LadderLearner",
    "equal_split": "optpolicy.pricing.ladder.learner:EqualSplit",
}
