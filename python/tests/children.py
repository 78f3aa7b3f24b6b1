"""What the children of test_process.py do."""

import asyncio

import anyroc

inherited: list[anyroc.Queue] = []


def double(number: int, *selection: str) -> int:
    queue = anyroc.open(*selection).queue()
    x = queue.upload([2 * number])
    asyncio.run(asyncio.wait_for(queue.event(), 60))
    return int(queue.download(x)[0])


def use_inherited() -> None:
    inherited[0].zeros(1)
