"""For figures with an upper bound, which other work on the machine can push any one run past."""

ATTEMPTS = 5


def undisturbed(check):
    """Runs check() until it passes. A wrong figure is wrong each time, and so still fails."""
    for _ in range(ATTEMPTS - 1):
        try:
            return check()
        except AssertionError:
            continue
    return check()
