"""Runs work in forked children, so that a crash or a hang costs one result only."""

import multiprocessing
import os


def _serve(work, items, sender):
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    for item in items:
        sender.send(work(item))


def isolated_map(work, items, seconds):
    """Yield work(item) for each item, or None where it raised, crashed or ran out of time."""
    context = multiprocessing.get_context("fork")
    done = 0
    while done < len(items):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(work, items[done:], sender))
        child.start()
        sender.close()
        try:
            while done < len(items) and receiver.poll(seconds):
                yield receiver.recv()
                done += 1
        except EOFError:
            pass
        finally:
            child.kill()
            child.join()
        if done < len(items):
            yield None
            done += 1
