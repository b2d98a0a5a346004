"""`tdplay list`: the games, presets, players and models that there are."""

from tdplay.cli.output import JsonFlag, print_json, printable


def command(as_json: JsonFlag = False) -> None:
    """List the games, presets, players and shipped models. The first preset is the default."""
    from tdplay.core.models import SHIPPED_MODELS
    from tdplay.games.gridworld.loading import BUILT_IN
    from tdplay.games.registry import installed_plug_ins, load_game
    from tdplay.gpu_dqn_atari.settings import PRESETS as ATARI_PRESETS
    from tdplay.selfplay.players.loading import NAMES
    from tdplay.selfplay.training.presets import ANY_GAME, presets_for

    families = {"backgammon": "backgammon", "go": "go5", "world": "grid:cliff"}
    lists = {
        "games": ["backgammon", "go5", "go7", "go9", "go:size=6,komi=4", "FILE.py"],
        "plug_ins": list(installed_plug_ins()),
        "worlds": [*(f"grid:{name}" for name in BUILT_IN), "grid:FILE", "gym:NAME"],
        **{f"{name}_presets": list(presets_for(load_game(one))) for name, one in families.items()},
        "plug_in_presets": list(ANY_GAME),
        "atari_presets": list(ATARI_PRESETS),
        "players": [*NAMES, "gtp:COMMAND", "MODEL", "RUN"],
        "shipped_models": sorted(path.stem for path in SHIPPED_MODELS.glob("*.safetensors")),
    }
    if as_json:
        print_json(lists)
        return
    for title, names in lists.items():
        if names:
            print(printable(f"{title.replace('_', ' ').capitalize()}\n  {'  '.join(names)}"))
