"""Keys, doors, mud and patrols, against the rules written out slowly."""

import math
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from pictures import cell_pixels, texts

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.indexer import Indexer
from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.maze.files import to_toml
from valuelab.maze.generate import generate

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
RULES = {"key_reward": 3.0, "mud_reward": -0.7}


class Slow:
    """A state is (cell, badges taken, has the key, steps modulo the period)."""

    def __init__(self, rows, patrols, slip=0.0):
        self.rows, self.patrols, self.slip = rows, patrols, slip
        self.letters = {(r, c): letter for r, row in enumerate(rows) for c, letter in enumerate(row)}
        self.period = math.lcm(*map(len, patrols))
        self.start = (next(cell for cell in self.letters if self.letters[cell] == "S"), frozenset(), False, 0)

    def move(self, state, direction):
        """The next state, the reward, and None, "won" or "lost"."""
        here, taken, has_key, time = state
        there = here[0] + MOVES[direction][0], here[1] + MOVES[direction][1]
        if self.letters.get(there, "#") in ("#" if has_key else "#D"):
            there = here
        letter, later, reward = self.letters[there], (time + 1) % self.period, -0.05
        for cycle in self.patrols:
            was, now = tuple(cycle[time % len(cycle)]), tuple(cycle[later % len(cycle)])
            if now == there or (was, now) == (there, here):
                return (there, taken, has_key, later), reward - 5, "lost"
        if letter == "B" and there not in taken:
            taken, reward = taken | {there}, reward + 2
        if letter == "K" and not has_key:
            has_key, reward = True, reward + 3
        if there != here:
            reward += {"M": -0.7, "H": -5, "G": 50}.get(letter, 0)
        return (there, taken, has_key, later), reward, {"G": "won", "H": "lost"}.get(letter)

    def seen(self, state):
        cell, taken, has_key, time = state
        badges = [place in taken for place, letter in self.letters.items() if letter == "B"]
        return (*cell, *badges, *[has_key] * ("K" in self.letters.values()), *[time] * bool(self.patrols))

    def outcomes(self, state, action):
        sides = (2, 3) if action < 2 else (0, 1)
        ways = [(1 - self.slip, action), *((self.slip / 2, side) for side in sides)]
        return [(chance, *self.move(state, way)) for chance, way in ways if chance]

    def table(self):
        table, waiting = {}, [self.start]
        while waiting:
            if (state := waiting.pop()) not in table:
                table[state] = [self.outcomes(state, action) for action in range(4)]
                waiting += [after for listed in table[state] for _, after, _, end in listed if not end]
        return table

    def values(self, gamma, sweeps):
        table = self.table()
        values = dict.fromkeys(table, 0.0)
        for _ in range(sweeps):
            values = {
                state: max(
                    sum(
                        p * (reward + (0 if end else gamma * values[after]))
                        for p, after, reward, end in listed
                    )
                    for listed in actions
                )
                for state, actions in table.items()
            }
        return values


def scattered(seed, slip=0.0):
    """Anything anywhere: enemies may stand still, and cross doors, hell, the start and the goal."""
    draw = random.Random(seed)
    letters = [*"SG", *draw.choices("......##KKDDMMBH", k=10)]
    draw.shuffle(letters)
    rows = ["".join(letters[at : at + 4]) for at in (0, 4, 8)]
    cells = [divmod(at, 4) for at, letter in enumerate(letters) if letter != "#"]
    patrols = []
    for _ in range(seed % 3):
        walk = [draw.choice(cells)]
        for _ in range(draw.randrange(3)):
            walk.append(draw.choice([cell for cell in cells if math.dist(cell, walk[-1]) <= 1]))
        patrols.append(walk + walk[-2:0:-1] + walk[:1] * draw.randrange(2))
    return Slow(rows, patrols, slip), vl.load_maze("\n".join(rows), patrols=patrols, slip=slip, **RULES)


@pytest.mark.parametrize("seed", range(60))
def test_every_way_of_stepping_keeps_to_the_slow_rules(seed):
    slow, maze = scattered(seed)
    env = gym.make("valuelab:Maze-v0", maze=maze, observe="full")
    envs = gym.make_vec("valuelab:Maze-v0", 1, maze=maze, observe="full")
    task = MazeTask(maze)
    indexer, draw = Indexer.of(task.spaces), random.Random(seed)
    simulator = task.simulator(np.random.default_rng(0), indexer, needs_numbers=True)
    for _ in range(8):
        state, end = slow.start, None
        simulator.reset()
        assert tuple(env.reset()[0]) == tuple(envs.reset()[0][0]) == slow.seen(state)
        for action in draw.choices(range(4), k=25):
            state, reward, end = slow.move(state, action)
            expected = slow.seen(state), pytest.approx(reward), bool(end)
            seen, paid, ended, _, info = env.step(action)
            assert (tuple(seen), paid, ended) == expected
            [seen], [paid], [ended], _, infos = envs.step([action])
            assert (tuple(seen), paid, ended) == expected
            paid, ended, _ = simulator.step(action)
            row, seen, _ = simulator.observe()
            assert (tuple(seen), paid, ended) == expected
            assert row == indexer.row_of(seen, remember=False)
            assert simulator.is_sound(indexer.rows, 4)
            if end:
                assert info["is_success"] == infos["is_success"][0] == simulator.succeeded() == (end == "won")
                break


@pytest.mark.parametrize("slip", [0, 0.3])
@pytest.mark.parametrize("seed", range(18))
def test_the_solver_agrees_with_slow_value_iteration(seed, slip):
    slow, maze = scattered(seed, slip)
    expected, solution = slow.values(0.6, sweeps=45), vl.solve(maze, gamma=0.6)
    assert solution.states == len(expected)
    for state, value in expected.items():
        assert solution.values[tuple(map(int, slow.seen(state)))] == pytest.approx(value, abs=1e-5)


def steps_in(layout, actions, **keywords):
    env = gym.make("valuelab:Maze-v0", maze=layout, step_reward=0, **keywords)
    env.reset()
    return [env.step(action) for action in actions]


def test_one_key_opens_every_door_and_pays_once():
    steps = steps_in("KSDKDG", [3, 2, 3, 3, 3, 3, 3], key_reward=4, observe="full")
    assert [(*seen[1:], reward) for seen, reward, *_ in steps] == [
        (1, 0, 0), (0, 1, 4), (1, 1, 0), (2, 1, 0), (3, 1, 0), (4, 1, 0), (5, 1, 50),
    ]  # fmt: skip


@pytest.mark.parametrize("patrol", [[(0, 2), (0, 1)], [(0, 1), (0, 0)]], ids=["met", "swapped"])
@pytest.mark.parametrize("layout", ["SG.", "SBG", "SHG", "SMG"])
def test_being_caught_pays_hell_and_nothing_else(layout, patrol):
    [(_, reward, terminated, _, info)] = steps_in(layout, [3], patrols=[patrol])
    assert (reward, terminated, info) == (-5, True, {"is_success": False})


def test_the_gymnasium_keywords_lay_them_out():
    lists = {"key_states": [(1, 0)], "door_states": [(0, 2)], "mud_states": [(0, 1)]}
    env = gym.make("valuelab:Maze-v0", grid_size=(2, 3), patrols=np.array([[(1, 1), (1, 2)]]), **lists)
    assert env.unwrapped.maze == vl.load_maze("SMD\nK.G", patrols=[[[1, 1], [1, 2]]])


@pytest.mark.parametrize(
    ("patrols", "message"),
    [
        (2, "must list each enemy's cells"),
        ("[[0, 1]", "must list each enemy's cells"),
        ([[]], "Patrol 1 must list its cells"),
        ([[0, 1], [0, 2]], "Patrol 1 holds 0, which is not a [row, col] pair"),
        ([[[0, 1.5]]], "holds [0, 1.5]"),
        ([[[0, True]]], "holds [0, True]"),
        ([[[0, 1]], [[0, 1], [1, 2]]], "Patrol 2 jumps from (0, 1) to (1, 2)"),
        ([[[0, 1], [0, 2], [0, 3]]], "ends at (0, 3), which is not next to its first cell, (0, 1)"),
        ([[[0, 1], [1, 1]]], "visits (1, 1), which is a wall"),
        ([[[0, 1], [-1, 1]]], "visits (-1, 1), but cells run from (0, 0) to (1, 3)"),
        ([[[0, 1]]] * 101, "the limit is 100"),
        ([[[0, 1]] * length for length in (101, 103)], "only every 10,403 steps"),
    ],
)
def test_a_malformed_patrol_is_named(patrols, message):
    with pytest.raises(ValuelabError) as error:
        vl.load_maze("S...\n.#.G", patrols=patrols)
    assert message in str(error.value)


def test_a_file_holds_them():
    castle = vl.load_maze("castle")
    assert vl.load_maze(to_toml(castle)) == pickle.loads(pickle.dumps(castle)) == castle
    assert vl.load_maze("s,k,d\n,m,g").rows == ("SKD", ".MG")
    with pytest.raises(ValuelabError, match="line 2, column 1: Patrol 1 jumps"):
        vl.load_maze('layout = "S..G"\npatrols = [[[0, 1], [0, 3]]]')
    with pytest.raises(ValuelabError, match="a bare grid holds no rules"):
        vl.load_maze("patrols = [[[0, 1]]]\nS..G")


@pytest.mark.parametrize(
    "title",
    ["My maze", "Dark maze", "Map 1", "Maze", "Mud", "Kids", "Demo,,,", "MD", "Mk", "Patrols: 2", "Md map"],
)
def test_a_title_may_hold_the_new_letters(title):
    assert vl.load_maze(f"{title}\nS..B\n...G").rows == ("S..B", "...G")


@pytest.mark.parametrize("first", ["MMKD", "mmkd", "M M K D", "KDM."])
def test_a_first_row_of_the_new_letters_is_no_title(first):
    last = "s..g" if first.islower() else "S..G"
    assert vl.load_maze(f"{first}\n{last}").rows == (first.upper().replace(" ", ""), "S..G")


@pytest.mark.parametrize(
    ("first", "message"), [("MKD", "this row has 3 cells"), ("MKXD", "unknown letter 'X'")]
)
def test_a_mistyped_first_row_of_them_is_not_dropped(first, message):
    with pytest.raises(ValuelabError, match=message):
        vl.load_maze(f"{first}\nS.D.\n...G")


def test_several_first_rows_may_be_made_of_them():
    assert vl.load_maze("KDKM\nMMDK\nS..G").shape == (3, 4)


def test_one_line_is_a_row_or_a_name():
    assert vl.load_maze("SKDMG").shape == (1, 5)
    with pytest.raises(ValuelabError, match="Unknown maze 'dark'"):
        vl.load_maze("dark")


@pytest.mark.parametrize(
    ("layout", "patrols", "code", "why"),
    [
        ("SDG", [], "unreachable-goal", "the maze has no key"),
        ("SDKG", [], "unreachable-goal", "no key can be reached, such as the one at (0, 2)"),
        ("SD.\n..G", [], "locked-door", "the maze has no key"),
        ("SDK\nG..", [[(0, 2)]], "locked-door", "no key can be reached"),
    ],
)
def test_a_door_that_never_opens_is_one_finding(layout, patrols, code, why):
    [finding] = vl.check(layout, env_args={"patrols": patrols})
    assert finding.code == code
    assert f"The door at (0, 1) never opens, because {why}" in finding.message


def test_what_the_position_hides_is_called_by_its_name():
    [finding] = vl.check("KSDG")
    assert finding.code == "hidden-state"
    assert "whether the key is held" in finding.message
    assert "it costs value" in finding.message
    assert "badge" not in finding.message
    [finding] = vl.check("S..G\n#.##", env_args={"patrols": [[(1, 1), (0, 1), (1, 1)]]})
    assert "does not show where the enemies are" in finding.message


def test_a_table_past_its_limit_names_the_cause():
    maze = vl.load_maze("SKD" + "." * 500 + "G", patrols=[[(0, 9)] * 97, [(0, 20)] * 101])
    with pytest.raises(ValuelabError, match="A table over a key and 9,797 phases of the patrols would pass"):
        vl.train(maze, observe="full")


@pytest.mark.parametrize("style", ["corridors", "rooms", "open"])
@pytest.mark.parametrize("seed", range(8))
def test_a_generated_maze_can_be_won_with_every_badge_but_only_through_each_door(style, seed):
    maze = generate(11, style, 1, 4, seed, doors=2, mud=3, patrols=2)
    assert [str(maze).count(letter) for letter in "KDMBH"] == [1, 2, 3, 1, 4]
    assert len(maze.rules.patrols) == 2

    def wins(rows, patrols):
        table = Slow(rows, patrols).table()
        return [after for actions in table.values() for [(_, after, _, end)] in actions if end == "won"]

    assert any(taken for _, taken, _, _ in wins(maze.rows, maze.rules.patrols))
    before, between, after = str(maze).split("D")
    for walled in (f"{before}#{between}D{after}", f"{before}D{between}#{after}"):
        assert not wins(walled.split(), [])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"doors": 1, "keys": 0}, "Doors need a key"),
        ({"doors": 9}, "room for only 2 doors"),
        ({"mud": 9}, "cells of mud"),
        ({"patrols": 5}, "patrols. Ask for fewer"),
    ],
)
def test_generate_refuses_what_does_not_fit(counts, message):
    with pytest.raises(ValuelabError, match=message):
        generate(3, "open", 0, 0, **counts)


def test_a_hand_made_table_is_graded_with_or_without_the_key():
    assert vl.grade("KSDG", "RLRG\n").success_rate == 0
    assert vl.grade("KSDG", np.array([[[3, 3], [2, 3], [3, 3], [3, 3]]])).optimal
    with pytest.raises(ValuelabError, match=r"no action at cell \(0, 2\) with the key,"):
        vl.grade("KSDG", np.array([[[3, 3], [2, 3], [3, np.nan], [3, 3]]]))


@pytest.fixture(scope="module")
def castle_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("castle")
    vl.train("castle", out=folder, plots=False)
    return vl.load(folder)


def test_the_castle_is_learned_saved_and_played(castle_run):
    castle = vl.load_maze("castle")
    assert castle_run.task.maze == castle
    assert castle_run.grade.optimal
    assert (
        castle_run.task.facts()["holds"]
        == "1 goal, 4 badges, 1 key, 2 doors, 7 mud cells, 4 hell cells, 2 patrols"
    )
    assert castle_run.task.command_line(None) == ("castle", ())
    slow, end = Slow(castle.rows, castle.rules.patrols), None
    state = slow.start
    for _ in range(200):
        if not end:
            state, _, end = slow.move(state, castle_run.act(slow.seen(state)))
    assert end == "won"


@pytest.mark.parametrize("phase", [None, 3])
def test_each_map_keeps_to_one_key_state_and_phase_and_says_which(phase):
    def policy(seen):
        return (2 * seen[-2] + seen[-1]) % 4

    patrols = [[(2, 1), (2, 2), (2, 3), (2, 2)]]
    review = vl.review("S.K.\n.D..\n....\n...G", policy, env_args={"patrols": patrols}, observe="full")
    first = review._mapped(None, phase)
    for has_key, board in enumerate(first.boards):
        assert set(board.action.flat) == {-1, policy([has_key, phase or 0])}
        assert (board.action[1, 1] >= 0) == has_key  # The door.
        assert board.action[patrols[0][phase or 0]] == -1
    shown = set(texts(review.plot_policy(phase=phase)))
    assert {f"{held} the key, phase {phase or 0}" for held in ("With", "Without")} | {"key", "door"} <= shown
    assert "badge" not in shown


def test_a_stage_can_be_chosen_for_each_picture(castle_run):
    for figure in (
        castle_run.plot_values(key=True, phase=5),
        castle_run.plot_action_values(key=True, phase=5),
    ):
        captions = [text.get_text() for text in figure.texts if "the key" in text.get_text()]
        assert captions
        assert all(caption.endswith(", with the key, phase 5") for caption in captions)
    with pytest.raises(ValuelabError, match="phase must be a whole number from 0 to 7"):
        castle_run.plot_policy(phase=8)


def test_solve_prints_a_map_for_each_key_state(capsys):
    main(["solve", "KSDG.", "--show", "--env-arg", "patrols=[[[0,4]]]"])
    shown = capsys.readouterr().out
    assert "Without the key, phase 0\n\nK ← D G E\n" in shown
    assert "With the key, phase 0\n\n→ → → G E\n" in shown


def waiting_policy(seen):
    """Two steps into the top edge, and then right."""
    return 0 if seen[1] == 0 and seen[-1] < 2 else 3


def test_a_route_shows_what_is_done_on_it_and_where_it_waits():
    patrols = [[(0, 2), (1, 2), (1, 2), (1, 2), (1, 2), (0, 2)]]
    review = vl.review("S..G\n##.#", waiting_policy, env_args={"patrols": patrols}, observe="full")
    assert review.policy_map.crossings[:3].tolist() == [[2, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert review.marks["cells"] == 3  # The route's, though an enemy is on one at phase 0.
    figure, one_phase = review.plot_policy(), review.plot_policy(phase=0)
    assert {"route waits n steps here", "wait, by bumping a wall"} <= set(texts(figure))
    assert any(text.startswith("except on the route") for text in texts(figure))
    assert not any("route waits" in text or "except" in text for text in texts(one_phase))

    start, pause = (cell_pixels(drawn, 0, 0).mean(axis=2) < 130 for drawn in (figure, one_phase))
    middle = len(start) // 2
    assert start[middle, middle]  # An arrow's shaft.
    corner = np.s_[middle // 5 : middle // 3, middle + middle // 5 : -middle // 5]
    assert start[corner].mean() > 0.5  # The tag.
    assert not pause[corner].any()
    assert not pause[middle, middle]  # The gap between two bars.
    assert pause[middle, middle + round(0.08 * len(pause))]


def test_cells_out_of_reach_differ_from_floor():
    figure = vl.solve("S.G#.").plot_policy()
    assert "out of reach" in texts(figure)
    assert np.median(cell_pixels(figure, 0, 4)) < np.median(cell_pixels(figure, 0, 0)) - 25


def test_solve_prints_a_wait_as_a_dot(capsys):
    main(["solve", "S.G\n#.#", "--show", "--env-arg", "patrols=[[[1,1],[0,1],[1,1],[1,1]]]"])
    assert "Phase 0\n\n· → G\n" in capsys.readouterr().out


def test_solve_says_why_no_goal_is_reached(capsys):
    main(["solve", "S.D.K\n###.#\nG...#"])
    assert "The door at (0, 2) never opens" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("maze", "patrols", "cause"),
    [
        ("S..G.", [[(0, 4)], [(0, 2)]], "The enemy of patrol 2, which stands at (0, 2), blocks every way."),
        ("K.SDG", [[(0, 1)]], "The enemy of patrol 1, which stands at (0, 1), blocks every way."),
        ("S..\n..G", [[(0, 1)], [(1, 1)]], "The patrols together block every way."),
        ("S..#G", [[(0, 2)]], "Open a way through whatever blocks it"),
    ],
)
def test_check_names_the_enemy_in_the_way(maze, patrols, cause):
    assert cause in vl.check(maze, env_args={"patrols": patrols})[0].message


def test_the_letter_e_points_to_patrols():
    with pytest.raises(ValuelabError, match=r"unknown letter 'E'. An enemy has no letter.*patrols="):
        vl.load_maze("S.E.K\n##D##\n..G..")


def test_a_route_ends_where_the_agent_is_caught():
    review = vl.review("S...G\nH####", "RRRRG\nH####", env_args={"patrols": [[(0, 2), (0, 3)]]})
    assert review.policy_map.routes[0].cells.tolist() == [0, 1, 2]


def test_the_game_shows_the_key_the_doors_and_the_enemies():
    keywords = {"maze": "SKDM.\n.K..G", "patrols": [[(0, 4), (0, 3)]]}
    text, game = (
        gym.make("valuelab:Maze-v0", render_mode=mode, **keywords) for mode in ("ansi", "rgb_array")
    )
    grids, frames = [], []
    for action in (None, 3, 3, 3):
        for env in (text, game):
            env.reset() if action is None else env.step(action)
        grids.append(text.render().split()[:2])
        frames.append(game.render())
    assert grids[:2] == [["AKDME", ".K..G"], ["SA.E.", "....G"]]
    assert text.unwrapped.scene.ending(text.unwrapped.maze) == "Caught by an enemy"

    def columns_with(colour, frame):
        """Of the grid, whose cells are 96 pixels wide."""
        return set((np.nonzero((frame == list(bytes.fromhex(colour))).all(axis=-1))[1] - 16) // 96)

    assert [columns_with("e0457b", frame) for frame in frames[:3]] == [{4}, {3}, {4}]  # The enemy.
    assert [columns_with("b5773a", frame) for frame in frames[:2]] == [{2}, set()]  # The door.
