"""A frozen dataclass in all but name. Making real ones would take a third of the package's import."""

from typing import Any, ClassVar, NoReturn, dataclass_transform


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """Values that are given by keyword, never change, and are compared, hashed and shown by their fields."""

    __dataclass_transform__: ClassVar[dict[str, object]]

    def __init__(self, **fields: Any) -> None:
        vars(self).update((name, fields[name]) for name in type(self).__annotations__)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {name!r}, since a {type(self).__name__} never changes")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(fields)})"
