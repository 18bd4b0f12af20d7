"""The A/B/n test: every action equally often, under the stopping rule of `tracking`."""

from optpolicy.bandits.certified import CertifiedLearner
from optpolicy.bandits.proposals import ArmProposal


class Uniform(CertifiedLearner):
    """Plays uniformly at random."""

    def propose(self) -> ArmProposal:
        """Return the uniform design, for as long as the rule advises."""
        return ArmProposal.uniform(self.rule.batch_size(), self.problem.actions)
