from valuelab.cli import main
from valuelab.maze.files import load_maze


def test_generate_takes_a_count_of_badges_and_the_rule_for_them(capsys):
    main(["generate", "--size", "20", "--badges", "70", "--env-arg", "badges=respawn"])
    maze = load_maze(capsys.readouterr().out)
    assert (str(maze).count("B"), maze.rules.badges) == (70, "respawn")
