"""`upstander replay`: try dead letters again."""

from upstander.cli.running import run_async
from upstander.cli.terminal import print_json
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import Settings


def replay(settings: Settings) -> None:
    """Moderate the dead letters again with the current settings, and count the outcomes."""
    from upstander.admin.replay import replay as replay_letters

    print_json(run_async(replay_letters(settings, Moderator.from_settings(settings))))
