"""All that is wrong with a Python environment."""

from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.faults.conventions import broken_conventions
from valuelab.envs.python.faults.endings import no_step_limit, unreachable_goal
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.study import Study
from valuelab.envs.truth import Truth
from valuelab.mdp.findings import Finding


def findings_of(
    source: Source, walk: RandomWalk, found: Study, sketch: Truth | None, gamma: float, thorough: bool
) -> list[Finding]:
    if thorough and found.crash:
        raise found.crash
    findings = [found.running_total, found.hidden_state, *_model_findings(found, sketch, gamma, thorough)]
    if thorough:
        findings += broken_conventions(source, walk, found.seen)
        if not (source.step_limit or found.own_limit):
            findings.append(no_step_limit(source, found.longest, is_explored=bool(found.seen)))
    return list(filter(None, findings))


def _model_findings(found: Study, truth: Truth | None, gamma: float, thorough: bool) -> list[Finding]:
    """A model with its running totals put right shows what the environment will be like once they are."""
    if not (truth and found.seen) or found.hidden_state or (found.obstacle and not found.running_total):
        return []
    if (truth.model.next_state == truth.model.won).any():
        return truth.findings(gamma, thorough)
    if truth.model.has_goal and not found.seen.succeeds.any():
        return [unreachable_goal(truth.model, found.is_cut_off)]
    return []
