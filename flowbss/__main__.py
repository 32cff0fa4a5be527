"""Where the process starts."""

import gc


def start() -> None:
    # Loading numba makes a million objects that live to the end. Looking for garbage among them,
    # as they come and again at exit, would take a fifth of a short run.
    gc.set_threshold(200_000, 20, 100)
    try:
        from flowbss.cli import main

        main()
    except KeyboardInterrupt:  # before the command line was ready to catch it
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
