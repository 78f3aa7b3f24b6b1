"""One program runs its GPU kernels on whichever ROCm stack the machine has: HIP, raw HSA or OpenCL.

    device = anyroc.open()
    saxpy = device.compile(SAXPY).kernel("saxpy")
    queue = device.queue()
    x, y = queue.upload(xs), queue.upload(ys)
    queue.launch(saxpy, anyroc.Grid.cover(n, 256), 2.0, x, y, n)
    ys = queue.download(y)

Importing it loads no vendor's library. Failures are subclasses of `anyroc.Error`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._public import *  # noqa: F403
    from ._public import __all__ as __all__
    from ._public import __version__ as __version__
else:
    # The first use of any name loads them all, so that the `anyroc` command starts without NumPy.
    def _load() -> dict[str, object]:
        from . import _public

        globals().update((name, getattr(_public, name)) for name in (*_public.__all__, "__all__", "__version__"))
        return globals()

    def __getattr__(name: str) -> object:
        if (name in ("__all__", "__version__") or not name.startswith("_")) and name in _load():
            return globals()[name]
        raise AttributeError(f"module 'anyroc' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(_load()["__all__"])
