"""How often a grade's 95% intervals hold the truth, and whether an optimal policy is ever called poor.

python benchmarks/intervals.py [ROUNDS]
"""

import collections
import dataclasses
import random
import sys
from pathlib import Path

import valuelab as vl
from valuelab.envs.resolve import open_task

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import zoo


def truths(world, policy):
    own = {"value": world.value(policy), "mean_return": world.mean_return(policy)}
    best = {"optimal_value": world.value(), "optimal_return": world.mean_return()}
    return own | best | {"gap": best["optimal_value"] - own["value"]}


def main(rounds):
    held, verdicts = collections.defaultdict(list), collections.Counter()
    for salt in range(1, rounds + 1):
        for place, (name, make) in enumerate(zoo.WORLDS.items()):
            world = dataclasses.replace(make(), salt=salt * len(zoo.WORLDS) + place)
            if world.shows or not world.is_random:
                continue
            task, best, dice = open_task(zoo.made(world)), world.best_policy(), random.Random(salt)
            spoilt = best | {
                world.observation[state]: dice.choice(list(world.table[state])) for state in world.starts
            }
            for policy in best, spoilt:
                grade, true = vl.grade(task, policy.get, world.gamma, seed=salt), truths(world, policy)
                for field, truth in true.items():
                    if field in grade.intervals:
                        (low, high), slack = grade.intervals[field], 1e-7 * abs(true["optimal_value"])
                        held[field].append(low - slack <= truth <= high + slack)
                        if not held[field][-1]:
                            print(
                                f"{name}, round {salt}: {field} {truth:.6g} is not in {low:.6g} to {high:.6g}"
                            )
                scores = (
                    ("value", "optimal_value")
                    if grade.judged_on == "value"
                    else ("mean_return", "optimal_return")
                )
                is_best = true[scores[0]] >= true[scores[1]] - 1e-7 * abs(true[scores[1]])
                verdicts["optimal" if is_best else "suboptimal", grade.optimal, grade.is_poor] += 1
                held["having an optimum"].append(grade.optimal_return is not None)
                if grade.optimal_return is None:
                    print(f"{name}, round {salt}: no optimum.", *task.notes[-1:], grade.note)
    for field, hits in held.items():
        print(f"{field}: {sum(hits)} of {len(hits)}")
    for (truth, verdict, is_poor), count in sorted(verdicts.items(), key=str):
        print(f"{truth} policies with the verdict {verdict}{', called poor' * is_poor}: {count}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
