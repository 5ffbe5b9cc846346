import asyncio
from collections.abc import Coroutine
from typing import Any


async def first_completed(*jobs: Coroutine[Any, Any, object]) -> object:
    """Runs the jobs until one ends, and gives that one, or raises its error. The others are cancelled."""
    tasks = {asyncio.create_task(job): job for job in jobs}
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    for task in done:
        task.result()
    return next(job for task, job in tasks.items() if task in done)
